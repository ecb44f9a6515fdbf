"""Where a parallel gripper can take a thing from above, whatever the task. Metres, on the table."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from keyplan.core.arrays import Floats, Mask
from keyplan.core.grasps import Gripper
from keyplan.core.polygons import arc_length, resample
from keyplan.grasping.footprint import JUTTING_M, Footprint
from keyplan.perception import masks

CONE = np.radians(30)
"""How far a contact's normal may be from the line between the two contacts."""
LEAST_QUALITY = 0.3
"""The paper's alpha."""
MARGINS_M = (0.011, 0.007, 0.003)
"""Room between a jaw and the thing before it closes: the most of these that is free."""
MOST_CANDIDATES = 24
REACH_M, TABLE_GAP_M = 0.03, 0.001
"""How far the fingertips go below the thing's top, and how near they may come to the table."""
RIM_M, EAR_M = 0.008, 0.018


@dataclass(frozen=True)
class Candidate:
    """The jaws close along the unit vector `closing`, from `opening` to `width`, with their tips at `tip_height`."""

    centre: Floats
    closing: Floats
    width: float
    quality: float
    form: Literal["outline", "rim", "ear"] = "outline"
    opening: float = 0.0
    top: float = 0.0
    stability: float = 0.0
    """The quality, less the more the thing's weight would twist it in the jaws."""

    @property
    def tip_height(self) -> float:
        return max(self.top - REACH_M, TABLE_GAP_M)

    def local(self, xy: Floats) -> Floats:
        """Places as distances from the centre: along the closing line, and along the jaws."""
        axes = np.array([self.closing, self.closing[::-1] * [-1, 1]])
        return np.asarray(np.abs(axes @ xy.T - (axes @ self.centre)[:, None]).T)

    def holds(self, xy: Floats, jaw: float, slack: float = 0.0) -> Mask:
        """Which places lie between the jaws."""
        out, along = self.local(xy).T
        return np.asarray((out <= self.width / 2 + slack) & (along <= jaw / 2 + slack))


def candidates(shape: Footprint, gripper: Gripper, others: Floats, handle: Floats | None = None) -> list[Candidate]:
    """The most stable first, no two overlapping. `others` holds the x, y and height of what the fingers must miss.

    A vessel is given with `handle`, the places on its handle; there may be none.
    """
    points, normals = _contacts(shape, gripper.jaw)
    proposed = _antipodal(points, normals, gripper)
    if handle is not None:
        proposed += _rim(shape, points) + _ear(shape, handle, gripper.jaw)
    solid = shape.solid
    balance, length = solid.mean(axis=0), float(np.linalg.norm(np.ptp(solid, axis=0)))
    reach = gripper.opening / 2 + gripper.finger + gripper.jaw
    x, y = (abs(others[:, n] - balance[n]) < abs(solid[:, n] - balance[n]).max() + reach for n in (0, 1))
    near, tops = (np.asfortranarray(one) for one in (others[x & y], shape.points[:: len(shape.points) // 2500 + 1]))
    centres, closings = np.array([(one.centre, one.closing) for one in proposed]).reshape(-1, 2, 2).swapaxes(0, 1)
    qualities = np.array([one.quality for one in proposed]) * np.where(shape.covers(centres), 1, 0.8)
    stabilities = qualities / (1 + 3 * np.linalg.norm(centres - balance, axis=1) / length)
    free, kept = qualities >= LEAST_QUALITY, []
    for n in np.argsort(-stabilities, kind="stable"):
        if free[n]:
            steadied = replace(proposed[n], quality=float(qualities[n]), stability=float(stabilities[n]))
            for one in _fitted(steadied, shape, tops, near, gripper):
                kept.append(one)
                free &= (abs(closings @ one.closing) <= 0.7) | (
                    np.hypot(*(centres - one.centre).T) >= 0.6 * gripper.jaw
                )
    return _spread(kept)


def _contacts(shape: Footprint, jaw: float) -> tuple[Floats, Floats]:
    """Points round every edge, and the outward normals of the edge as a jaw feels it."""
    points: list[Floats] = [np.zeros((0, 2))]
    normals = list(points)
    for ring in masks.outlines(shape.grid) + masks.outlines(shape.grid, holes=True):
        if len(ring) >= 12:
            closed = np.concatenate([ring, ring[:1]])
            even = resample(closed, round(arc_length(closed)) + 1)[:-1]
            tangent = ndimage.gaussian_filter1d(even, max(jaw / 5 / shape.cell, 1.5), axis=0, order=1, mode="wrap")
            normal = tangent[:, ::-1] * [-1, 1] / (np.linalg.norm(tangent, axis=1, keepdims=True) + 1e-9)
            points.append(shape.to_world(ndimage.gaussian_filter1d(even, 1, axis=0, mode="wrap") + normal / 2))
            normals.append(normal)
    return np.concatenate(points), np.concatenate(normals)


def _antipodal(points: Floats, normals: Floats, gripper: Gripper) -> list[Candidate]:
    """For points at even steps, every point opposite that faces it better than its neighbours do."""
    step = max(len(points) // 110, 1)
    widths, out = cdist(points[::step], points) + 1e-9, (points * normals).sum(axis=1)
    facing = np.minimum(out[::step, None] - normals[::step] @ points.T, out - points[::step] @ normals.T) / widths
    good = (facing > np.cos(CONE)) & (widths < gripper.opening - 2 * MARGINS_M[-1])
    good &= facing == ndimage.maximum_filter1d(facing, 9, axis=1)
    a, b = np.nonzero(good)
    centres, closings = (points[a * step] + points[b]) / 2, normals[a * step] - normals[b]
    closings /= np.linalg.norm(closings, axis=1, keepdims=True)
    qualities = 1 - 0.7 * (np.arccos(np.minimum(facing[good], 1)) / CONE) ** 1.5
    return list(map(Candidate, centres, closings, widths[good].tolist(), qualities.tolist()))


def _ear(shape: Footprint, handle: Floats, jaw: float) -> list[Candidate]:
    """Across a short handle, with the jaws clear of the wall. One that points at the camera has no outline."""
    gaps = shape.beyond_body(handle)[0]
    jutting = gaps > JUTTING_M
    if jutting.sum() < 2 and len(handle) < 3:
        return []
    sure = jutting if jutting.sum() >= 2 else gaps >= np.median(gaps)
    middle = np.median(handle[sure], axis=0)
    (gap,), (out,) = shape.beyond_body(middle[None])
    shift = max(jaw / 2 + 0.002 - gap, 0) if shape.measured or gap > JUTTING_M else 0
    return [Candidate(middle + shift * out, out[::-1] * [-1, 1], EAR_M, 0.6, "ear")] if gap < 2 * EAR_M else []


def _rim(shape: Footprint, points: Floats) -> list[Candidate]:
    """Pinches of a vessel's wall. With no depth only the edge that is highest in the picture is surely the rim."""
    inner = masks.depth_inside(shape.grid)
    centre, radius = shape.to_world(masks.pixels(inner > 0.95 * inner.max()).mean(axis=0)), inner.max() * shape.cell
    edge = points[np.linalg.norm(points - centre, axis=1) < 1.2 * radius]
    seen = KDTree(shape.points[:, :2]).query(edge, k=12)[1]
    if shape.measured:
        edge = edge[shape.points[seen, 2].max(axis=1) > 0.75 * np.percentile(shape.points[:, 2], 95)]
    else:
        edge = edge[shape.pixels[seen[:, 0], 1] < np.percentile(shape.pixels[:, 1], 20)]
    outward = (edge - centre) / np.linalg.norm(edge - centre, axis=1, keepdims=True)
    return [
        Candidate(at - out * RIM_M / 2, out, RIM_M, 0.9, "rim") for at, out in zip(edge[::4], outward[::4], strict=True)
    ]


def _fitted(one: Candidate, shape: Footprint, tops: Floats, others: Floats, gripper: Gripper) -> list[Candidate]:
    """The candidate with its height and the widest opening at which the fingers come down clear, if there is one."""
    under = tops[one.holds(tops[:, :2], gripper.jaw, shape.cell), 2]
    if not len(under):
        return []
    one = replace(one, top=float(np.sort(under)[int(0.9 * len(under))]))
    out, along = one.local(others[:, :2]).T
    lane = out[(along < gripper.jaw / 2 + 0.004) & (others[:, 2] > one.tip_height - 0.005)]
    if (lane < one.width / 2).any():
        return []
    if one.form == "outline":
        out, along = one.local(shape.solid).T
        lane = np.concatenate([lane, out[along < gripper.jaw / 2]])
    for rank, margin in enumerate(MARGINS_M):
        half = min(one.width / 2 + margin, gripper.opening / 2)
        if not ((lane > half - 0.002) & (lane < half + gripper.finger + 0.002)).any():
            snug = (1 - 0.1 * rank) * (1 if half - one.width / 2 > MARGINS_M[1] - 1e-9 else 0.75)
            return [replace(one, opening=2 * half, quality=one.quality * snug, stability=one.stability * snug)]
    return []


def _spread(kept: list[Candidate]) -> list[Candidate]:
    """At most `MOST_CANDIDATES`, dropping each time the worse of the closest two, so that every part keeps some."""
    kept = sorted(kept, key=lambda one: -one.stability)
    centres = np.array([one.centre for one in kept]).reshape(-1, 2)
    gaps, dropped = cdist(centres, centres) + np.triu(np.full((len(kept),) * 2, np.inf)), set[int]()
    while len(kept) - len(dropped) > MOST_CANDIDATES:
        dropped.add(worse := int(gaps.min(axis=1).argmin()))
        gaps[worse] = gaps[:, worse] = np.inf
    return [one for n, one in enumerate(kept) if n not in dropped]
