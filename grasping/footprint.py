"""A thing as seen from straight above, in metres."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from keyplan.core.arrays import Floats, Mask
from keyplan.core.frame import Frame
from keyplan.grasping.knowledge import Kind
from keyplan.perception import masks

CELLS = 200
"""Along a footprint, at most."""
BORDER = 4
TALLEST_M = 0.35


@dataclass(frozen=True)
class Footprint:
    """`points` holds the x, y and height of each of the thing's `pixels`; `grid` is indexed [y, x] from `origin`."""

    pixels: Floats
    points: Floats
    grid: Mask
    origin: Floats
    cell: float
    measured: bool
    """The heights come from depth."""

    def to_world(self, cells: Floats) -> Floats:
        return self.origin + cells * self.cell

    @property
    def solid(self) -> Floats:
        """The (x, y) of every cell that it covers."""
        return self.to_world(masks.pixels(self.grid))


def footprint(frame: Frame, mask: Mask, kind: Kind) -> Footprint:
    """With no depth, a vessel's outline is taken to be its rim, and another thing's to lie at half its height."""
    pixels, heights = masks.pixels(mask), heights_under(frame, mask)
    measured = heights is not None
    if heights is None:
        heights = np.full(len(pixels), kind.height * (1 if kind.open else 0.5))
    xy = frame.view.to_table(pixels, heights)
    steps = np.diff(frame.view.to_table(pixels.mean(axis=0) + np.array([[1, 0], [0, 0], [0, 1]])), axis=0)
    cell = float(max(np.linalg.norm(steps, axis=1).max(), np.ptp(xy, axis=0).max() / CELLS))
    origin = xy.min(axis=0) - BORDER * cell
    column, row = ((xy - origin) / cell).round().astype(int).T
    grid = np.zeros((row.max() + BORDER + 1, column.max() + BORDER + 1), bool)
    grid[row, column] = True
    grid = masks.filled(masks.bridged(grid, 3)) if kind.open else masks.filled(masks.bridged(grid), 12)
    return Footprint(pixels, np.column_stack([xy, heights]), grid, origin, cell, measured)


def heights_under(frame: Frame, mask: Mask) -> Floats | None:
    """Depth is unsure at edges, so each pixel takes the median of the readings further in. None if there are few."""
    if frame.depth is None:
        return None
    u, v, width, height = cv2.boundingRect(mask.view(np.uint8))
    inside, depth = mask[v : v + height, u : u + width].copy(), frame.depth[v : v + height, u : u + width]
    inner = masks.depth_inside(inside)
    known = inside & np.isfinite(depth) & (inner >= np.minimum(ndimage.maximum_filter(inner, 5), 2))
    if known.sum() < 0.15 * inside.sum():
        return None
    view, field = frame.view, np.zeros(inside.shape, np.float32)
    field[known] = view.height_of(view.eye + view.rays(masks.pixels(known) + np.array([u, v])) * depth[known][:, None])
    nearest = ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True)
    return np.asarray(np.clip(cv2.medianBlur(field[tuple(nearest)], 5)[inside], 0, TALLEST_M), float)


def standing(frame: Frame, known: Mask) -> Floats:
    """The x, y and height of whatever depth shows well above the table, outside the `known` things."""
    if frame.depth is None:
        return np.zeros((0, 3))
    view, depth = frame.view, frame.depth[::3, ::3]
    uv = np.indices(depth.shape)[::-1].transpose(1, 2, 0) * 3
    points = view.eye + view.rays(uv) * depth[..., None]
    points[..., 2] = view.height_of(points)
    raised = (points[..., 2] > 0.015) & ~masks.grow(known, 5)[::3, ::3]
    return np.asarray(points[masks.thick_parts(raised)])
