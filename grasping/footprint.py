"""A thing as seen from straight above, in metres."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from keyplan.core.arrays import Floats, Mask
from keyplan.core.frame import Frame
from keyplan.core.view import View
from keyplan.grasping.knowledge import Kind
from keyplan.perception import masks

CELLS = 200
"""Along a footprint, at most."""
BORDER = 4
TALLEST_M = 0.35
ROUNDNESS = 0.7
"""A vessel's body is all that a disc this share of its own size can sweep inside its outline."""
JUTTING_M = 0.004
"""What lies farther outside that body may be a handle."""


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

    def covers(self, xy: Floats) -> Mask:
        cells = ((xy - self.origin) / self.cell).round().astype(int)
        column, row = np.clip(cells, 0, np.array(self.grid.shape[::-1]) - 1).T
        return np.asarray(self.grid[row, column])

    def beyond_body(self, xy: Floats) -> tuple[Floats, Floats]:
        """For a vessel: how far places lie outside its round body, below zero if inside, and the way out at each."""
        inner = masks.depth_inside(self.grid)
        radius = ROUNDNESS * float(inner.max())
        core = self.to_world(np.concatenate(masks.outlines(inner >= radius)))
        away = xy - core[cdist(xy, core).argmin(axis=1)]
        gaps = np.linalg.norm(away, axis=1) + 1e-9
        return gaps - radius * self.cell, away / gaps[:, None]

    @functools.cached_property
    def solid(self) -> Floats:
        """The (x, y) of every cell that it covers."""
        return self.to_world(masks.pixels(self.grid))


def footprint(view: View, mask: Mask, heights: Floats | None, kind: Kind) -> Footprint:
    """With no heights, a vessel's outline is taken to be its rim, and another thing's to lie at half its height."""
    pixels, measured = masks.pixels(mask), heights is not None
    if heights is None:
        heights = np.full(len(pixels), kind.height * (1 if kind.open else 0.5))
    xy = view.to_table(pixels, heights)
    steps = np.diff(view.to_table(pixels.mean(axis=0) + np.array([[1, 0], [0, 0], [0, 1]])), axis=0)
    cell = float(max(np.linalg.norm(steps, axis=1).max(), np.ptp(xy, axis=0).max() / CELLS))
    origin = xy.min(axis=0) - BORDER * cell
    column, row = ((xy - origin) / cell).round().astype(int).T
    grid = np.zeros((row.max() + BORDER + 1, column.max() + BORDER + 1), bool)
    grid[row, column] = True
    grid = masks.filled(masks.bridged(grid, 3)) if kind.open else masks.filled(masks.bridged(grid), 12)
    return Footprint(pixels, np.vstack([xy.T, heights]).T, grid, origin, cell, measured)


def heights_under(frame: Frame, mask: Mask) -> Floats | None:
    """Depth is unsure at edges, so each pixel takes the median of the readings further in. None if there are few."""
    if frame.depth is None:
        return None
    rows, columns = masks.window(mask)
    inside, depth = mask[rows, columns].copy(), frame.depth[rows, columns]
    inner = masks.depth_inside(inside)
    known = inside & np.isfinite(depth) & (inner >= np.minimum(ndimage.maximum_filter(inner, 5), 2))
    if known.sum() < 0.15 * inside.sum():
        return None
    view, field = frame.view, np.zeros(inside.shape, np.float32)
    rays = view.rays(masks.pixels(known) + np.array([columns.start, rows.start]))
    field[known] = view.height_of(view.eye + rays * depth[known][:, None])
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
