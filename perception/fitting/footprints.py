"""Where a blob stands: its pixels carried down to the table, as a Region whose pixels are world millimetres.

A camera sees a solid's top displaced and some of its sides. A place is under the solid if the solid's outline hides it
both on the table and at the height of the top; depth then clears the gaps that side faces cover.
"""

import cv2
import numpy as np

from keyplan.core.arrays import Floats, Mask
from keyplan.perception import masks
from keyplan.perception.regions import Region
from keyplan.perception.seeing.relief import Relief
from keyplan.perception.seeing.sight import Sight

STEP = 0.001
BORDER = 4


def from_above(sight: Sight, region: Region, height: float = 0.0) -> Region:
    """The region as if all of it lay at one height."""
    room = _room(sight, region, height)
    return room.keeping(_lowered(sight, region, room, height))


def footprints(sight: Sight, region: Region, height: float) -> list[Region]:
    """With depth, the footprint. Without it, two: for a picture that shows side faces, and for one of tops alone."""
    region = region.keeping(masks.filled(region.mask, (0.006 / sight.pixel) ** 2))
    room = _room(sight, region, height)
    top = _lowered(sight, region, room, height)
    prism = top & _lowered(sight, region, room, 0.0) & _lowered(sight, region, room, height / 2)
    if sight.relief is None or np.isfinite(region.values(sight.relief.heights)).mean() < 0.3:
        return [room.keeping(mask) for mask in (prism, top) if mask.sum() > 0.2 * top.sum()] or [room]
    relief, heights = sight.relief, sight.relief.smooth[region.box]
    if not relief.sharp:
        return [room.keeping(prism if prism.sum() > 0.3 * top.sum() else top)]
    if (
        not is_flat_topped(relief, region, height)
        or (np.abs(heights - 0.7 * height) < 0.18 * height)[region.core].mean() > 0.3
    ):
        xy = sight.view.to_table(region.uv, region.values(relief.smooth).clip(0, height)) / STEP - room.corner
        column, row = np.clip(xy.round().astype(int), 0, np.array(room.mask.shape[::-1]) - 1).T
        room.mask[row, column] = True
        return [room.keeping(masks.bridged(room.mask, max(1.5 * sight.pixel / STEP, 2)))]
    upper = region.mask & (heights > height - max(3 * relief.noise, 0.08 * height))
    doubtful = region.mask & (
        (heights > 0.3 * height) & masks.grow(upper) | (region.inside < 1.5) & masks.grow(upper, 2)
    )
    doubtful |= region.mask & np.isnan(relief.heights[region.box]) & ((heights > 0.7 * height) | (region.inside < 3))
    side = masks.thick_parts(region.core & ~upper & (heights > 0.2 * height))
    sure, unsure = (
        _lowered(sight, region.keeping(mask), room, height) for mask in (upper & ~masks.grow(side, 3), upper | doubtful)
    )
    return [room.keeping(sure | (unsure & prism))]


def is_flat_topped(relief: Relief, region: Region, height: float) -> bool:
    heights = relief.smooth[region.box][region.core]
    level = np.abs(heights - height) < max(2 * relief.noise, 0.06 * height)
    return bool(level.sum() > 0.62 * (heights > 0.6 * height).sum() and level.mean() > 0.2)


def _room(sight: Sight, region: Region, height: float) -> Region:
    rows, columns = region.box
    corners = [[u, v] for u in (columns.start, columns.stop) for v in (rows.start, rows.stop)]
    xy = np.concatenate([sight.view.to_table(corners, z) for z in (0.0, height)])
    xy = np.clip(xy, sight.view.workspace.low - 0.15, sight.view.workspace.high + 0.15) / STEP
    low, high = xy.min(axis=0).astype(int) - BORDER, xy.max(axis=0).astype(int) + BORDER
    return Region(int(low[0]), int(low[1]), np.zeros((high - low)[::-1], bool))


def _lowered(sight: Sight, region: Region, room: Region, height: float) -> Mask:
    size = room.mask.shape[::-1]
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size
    seen = sight.view.to_pixel((corners + room.corner) * STEP, height) - region.corner
    warp = cv2.getPerspectiveTransform(corners.astype(np.float32), seen.astype(np.float32))
    picture = region.mask.astype(np.uint8) * 255
    return np.asarray(cv2.warpPerspective(picture, warp, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP) > 127)


def covered(footprint: Region, polygons: list[Floats]) -> Mask:
    """The cells of a footprint's box whose centres are inside any of the polygons, which are in metres."""
    fine = [(polygon / STEP - footprint.corner) * 3 + 1 for polygon in polygons]
    return np.ascontiguousarray(masks.painted(tuple(3 * side for side in footprint.mask.shape), fine)[1::3, 1::3])


def edge(footprint: Region) -> Floats:
    """The centres of its outermost cells in metres: on average 0.45 of a step inside its true edge."""
    return np.asarray((footprint.corner + masks.pixels(footprint.mask & (footprint.inside < 1.2))) * STEP)


def silhouette(sight: Sight, polygon: Floats, height: float) -> list[Floats]:
    """Polygons, in pixels, that together cover a prism in the picture."""
    base, top = (sight.view.to_pixel(polygon, z) for z in (0.0, height))
    return [base, top, *np.stack([base, np.roll(base, 1, axis=0), np.roll(top, 1, axis=0), top], axis=1)]
