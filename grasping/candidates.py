"""Where a parallel gripper can take a thing from above, whatever the task. Metres, on the table."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from keyplan.core.arrays import Floats, Mask
from keyplan.core.grasps import Gripper
from keyplan.core.polygons import arc_length, resample
from keyplan.grasping.footprint import Footprint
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
        return np.abs((xy - self.centre) @ np.array([self.closing, self.closing[::-1] * [-1, 1]]).T)

    def holds(self, xy: Floats, jaw: float, slack: float = 0.0) -> Mask:
        """Which places lie between the jaws."""
        return np.asarray((self.local(xy) <= np.array([self.width, jaw]) / 2 + slack).all(axis=1))


def candidates(shape: Footprint, gripper: Gripper, others: Floats, handle: Floats | None = None) -> list[Candidate]:
    """The most stable first, no two overlapping. `others` holds the x, y and height of what the fingers must miss.

    A vessel is given with `handle`, the places on its handle; there may be none.
    """
    points, normals = _contacts(shape, gripper.jaw)
    proposed = _antipodal(points, normals, gripper)
    if handle is not None:
        inner = masks.depth_inside(shape.grid)
        centre, radius = shape.to_world(masks.pixels(inner > 0.95 * inner.max()).mean(axis=0)), inner.max() * shape.cell
        proposed += _rim(shape, points, centre, radius) + _ear(shape, handle, centre, radius, gripper.jaw)
    solid = shape.solid
    balance, length = solid.mean(axis=0), float(np.linalg.norm(np.ptp(solid, axis=0)))
    own = KDTree(solid)
    near = others[np.linalg.norm(others[:, :2] - balance, axis=1) < length + gripper.opening]

    def steadied(one: Candidate) -> Candidate:
        quality = one.quality * (1 if own.query(one.centre)[0] < shape.cell else 0.8)
        lever = float(np.linalg.norm(one.centre - balance)) / length
        return replace(one, quality=quality, stability=quality / (1 + 3 * lever))

    kept: list[Candidate] = []
    for one in sorted(map(steadied, proposed), key=lambda one: -one.stability):
        if one.quality >= LEAST_QUALITY and not any(_overlap(one, other, gripper.jaw) for other in kept):
            kept += _fitted(one, shape, solid, near, gripper)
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
    chords = points[::step, None] - points
    widths = np.linalg.norm(chords, axis=2) + 1e-9
    facing = np.minimum((chords * normals[::step, None]).sum(axis=2), -(chords * normals).sum(axis=2)) / widths
    good = (facing > np.cos(CONE)) & (widths < gripper.opening - 2 * MARGINS_M[-1])
    good &= facing == ndimage.maximum_filter1d(facing, 9, axis=1)
    return [
        Candidate(
            centre=points[b] + chords[a, b] / 2,
            closing=(normals[a * step] - normals[b]) / np.linalg.norm(normals[a * step] - normals[b]),
            width=float(widths[a, b]),
            quality=float(1 - 0.7 * (np.arccos(min(facing[a, b], 1)) / CONE) ** 1.5),
        )
        for a, b in np.argwhere(good)
    ]


def _ear(shape: Footprint, handle: Floats, centre: Floats, radius: float, jaw: float) -> list[Candidate]:
    """Across a short handle, which the outline hides where it points at the camera, with the jaws clear of the wall."""
    if len(handle) < 3:
        return []
    middle = np.median(handle, axis=0)
    reach = float(np.linalg.norm(middle - centre)) + 1e-9
    out = (middle - centre) / reach
    place = centre + out * max(reach, radius + jaw / 2 + 0.002) if shape.measured else middle
    return [Candidate(place, out[::-1] * [-1, 1], EAR_M, 0.6, "ear")] if reach < radius + 2 * EAR_M else []


def _rim(shape: Footprint, points: Floats, centre: Floats, radius: float) -> list[Candidate]:
    """Pinches of a vessel's wall. With no depth only the edge that is highest in the picture is surely the rim."""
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


def _fitted(one: Candidate, shape: Footprint, solid: Floats, others: Floats, gripper: Gripper) -> list[Candidate]:
    """The candidate with its height and the widest opening at which the fingers come down clear, if there is one."""
    under = shape.points[one.holds(shape.points[:, :2], gripper.jaw, shape.cell), 2]
    if not len(under):
        return []
    one = replace(one, top=float(np.percentile(under, 90)))
    blocking = others[others[:, 2] > one.tip_height - 0.005, :2]
    solid = solid if one.form == "outline" else solid[:0]
    out, along = one.local(np.concatenate([solid, blocking])).T
    own = np.arange(len(out)) < len(solid)
    lane = along < gripper.jaw / 2 + np.where(own, 0, 0.004)
    if (lane & ~own & (out < one.width / 2)).any():
        return []
    for rank, margin in enumerate(MARGINS_M):
        half = min(one.width / 2 + margin, gripper.opening / 2)
        if not (lane & (out > half - 0.002) & (out < half + gripper.finger + 0.002)).any():
            snug = (1 - 0.1 * rank) * (1 if half - one.width / 2 > MARGINS_M[1] - 1e-9 else 0.75)
            return [replace(one, opening=2 * half, quality=one.quality * snug, stability=one.stability * snug)]
    return []


def _overlap(a: Candidate, b: Candidate, jaw: float) -> bool:
    return bool(abs(a.closing @ b.closing) > 0.7 and np.hypot(*(a.centre - b.centre)) < 0.6 * jaw)


def _spread(kept: list[Candidate]) -> list[Candidate]:
    """At most `MOST_CANDIDATES`, dropping each time the worse of the closest two, so that every part keeps some."""
    kept = sorted(kept, key=lambda one: -one.stability)
    while len(kept) > MOST_CANDIDATES:
        centres = np.array([one.centre for one in kept])
        gaps = np.linalg.norm(centres[:, None] - centres, axis=2) + np.triu(np.full((len(kept),) * 2, np.inf))
        del kept[int(gaps.min(axis=1).argmin())]
    return kept
