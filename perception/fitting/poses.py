"""Placing known rigid shapes on a footprint, which several of them may share. Metres."""

import functools
from collections.abc import Sequence

import cv2
import numpy as np

from keyplan.core.arrays import Floats, Ints, Mask
from keyplan.core.polygons import centroid, cross, rotation, signed_area, signed_distance
from keyplan.perception import masks
from keyplan.perception.fitting.footprints import STEP, covered, edge
from keyplan.perception.regions import Region

INSET = 0.45 * STEP
RING_WEIGHT = 0.45


def symmetry(shape: Floats) -> int:
    """How many turns of a polygon look the same."""
    local = shape - centroid(shape)
    alike = (n for n in (4, 3, 2) if np.abs(signed_distance(local @ rotation(2 * np.pi / n), local)).max() < 0.0025)
    return next(alike, 1)


def _turns(shape: Floats, step: float) -> Floats:
    """(N, 2, 2): every different way for a shape to lie, about `step` radians apart."""
    span = 2 * np.pi / symmetry(shape)
    angles = np.linspace(0, span, round(span / step), endpoint=False)
    return np.moveaxis(np.array([[np.cos(angles), np.sin(angles)], [-np.sin(angles), np.cos(angles)]]), 2, 0)


def place_alone(shape: Floats, footprint: Region) -> Floats:
    """The shape where it best fits a footprint that is all its own."""
    centre, rim = footprint.centre * STEP, edge(footprint)
    return snap(aligned(shape - centroid(shape), rim[:: len(rim) // 40 + 1] - centre) + centre, rim)


def aligned(local: Floats, rim: Floats) -> Floats:
    """A centred shape, turned so that its edge passes closest to some points."""
    turns = _turns(local, 0.08)
    return np.asarray(
        local @ turns[np.abs(signed_distance(rim @ turns.transpose(0, 2, 1), local)).mean(axis=1).argmin()]
    )


def _misses(polygon: Floats, rim: Floats) -> tuple[Ints, Floats, Floats]:
    """For each edge point, its nearest side and how far outside that side it is; and the sides' outward normals."""
    sides = np.roll(polygon, -1, axis=0) - polygon
    lengths = np.linalg.norm(sides, axis=1, keepdims=True) + 1e-9
    offsets = rim[:, None] - polygon
    along = np.clip((offsets * sides).sum(axis=2, keepdims=True) / lengths**2, 0, 1)
    nearest = ((offsets - along * sides) ** 2).sum(axis=2).argmin(axis=1)
    normals = sides[:, ::-1] * [1, -1] / lengths
    return nearest, ((rim - polygon[nearest]) * normals[nearest]).sum(axis=1) + INSET, normals


def snap(polygon: Floats, rim: Floats, reach: float = 0.004) -> Floats:
    """Moves a polygon rigidly on to the edge points within `reach` of it, by robust Gauss-Newton steps."""
    rim = rim[np.abs(signed_distance(rim, polygon)) < 1.5 * reach]
    for scale in (reach, reach / 2, reach / 3) if len(rim) > 8 else ():
        nearest, misses, normals = _misses(polygon, rim)
        centre = polygon.mean(axis=0)
        radius = float(np.linalg.norm(polygon - centre, axis=1).max())
        slopes = np.column_stack([normals[nearest], cross(rim - centre, normals[nearest]) / radius])
        weighted = slopes.T / (1 + (misses / scale) ** 2) ** 2
        dx, dy, turn = np.linalg.solve(weighted @ slopes + np.eye(3), weighted @ misses)
        polygon = (polygon - centre) @ rotation(turn / radius) + centre + [dx, dy]
    return polygon


def resized(polygon: Floats, rim: Floats) -> Floats:
    """A right-angled polygon with each side moved on to the edge points nearest to it."""
    nearest, misses, normals = _misses(polygon, rim)
    shifts = normals * [[np.median(misses[nearest == n]) if (nearest == n).any() else 0] for n in range(len(polygon))]
    return np.asarray(polygon + shifts + np.roll(shifts, 1, axis=0))


@functools.lru_cache(maxsize=64)
def _stencils(shape_mm: tuple[int, ...], cell: float) -> list[tuple[Floats, Floats]]:
    """For each way that a centred shape can lie: the turn, and weights for its inside and against its surroundings."""
    local = np.reshape(shape_mm, (-1, 2)) * STEP
    half = int(np.linalg.norm(local, axis=1).max() / cell) + 3
    v, u = np.mgrid[-half : half + 1, -half : half + 1] * cell
    stencils = []
    for turn in _turns(local, min(0.13, 2 / half)):
        distance = signed_distance(np.stack([u, v], axis=-1), local @ turn) / cell
        inside, ring = np.clip(0.5 - distance, 0, 1), np.clip(1 - np.abs(distance - 1.5), 0, 1)
        stencils.append((turn, (inside / inside.sum() - RING_WEIGHT * ring / ring.sum()).astype(np.float32)))
    return stencils


def peel(
    footprint: Region, shapes: Sequence[Floats], counts: Sequence[int], beneath: Mask | None = None, least: float = 0.72
) -> list[tuple[int, Floats]]:
    """Takes shapes off a footprint one by one, each time where one fits most fully and shows most of its edge.

    Corners of a heap go first, as they can lie only one way. Gives (index of the shape, polygon). `beneath` marks
    cells that a flat thing of the same colour may explain; `least` is the share of a shape that must be seen.
    """
    left, found, remaining = list(counts), list[tuple[int, Floats]](), footprint.mask.copy()
    areas, rim = [signed_area(shape) / STEP**2 for shape in shapes], edge(footprint)
    while options := [n for n, area in enumerate(areas) if left[n] and remaining.sum() > least * area]:
        fits = [(*_best_place(footprint.keeping(remaining), shapes[n], beneath), n) for n in options]
        _, polygon, n = max(fits, key=lambda fit: fit[0])
        polygon = snap(polygon, rim, 0.002)
        taken = covered(footprint, [polygon])
        if (taken & remaining).sum() < least * areas[n]:
            left[n] = 0
            continue
        found.append((n, polygon))
        remaining, left[n] = masks.thick_parts(remaining & ~taken), left[n] - 1
    return found


def _best_place(footprint: Region, shape: Floats, beneath: Mask | None) -> tuple[float, Floats]:
    local = shape - centroid(shape)
    factor = max(round(np.linalg.norm(local, axis=1).max() / STEP / 12), 1)
    field = footprint.mask.astype(np.float32) * (1 if beneath is None else 1 - 0.15 * beneath.astype(np.float32))
    field = np.pad(field, [(0, -side % factor) for side in field.shape])
    field = cv2.resize(field, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    best = (-np.inf, shape)
    for turn, weights in _stencils(tuple((local / STEP).round().astype(int).ravel().tolist()), factor * STEP):
        _, score, _, place = cv2.minMaxLoc(cv2.filter2D(field, -1, weights, borderType=cv2.BORDER_CONSTANT))
        if score > best[0]:
            best = (score, local @ turn + (footprint.corner + (np.array(place) + 0.5) * factor - 0.5) * STEP)
    return best
