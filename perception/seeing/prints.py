"""What is printed on a table and is no object: grid lines and fiducial tags."""

import cv2
import numpy as np

from keyplan.core.arrays import Floats, Mask
from keyplan.perception import masks
from keyplan.perception.regions import drawn, parts_of
from keyplan.perception.seeing.sight import Sight

GRID_LINE_M = 0.006
GRID_CELLS = 12


def without_prints(sight: Sight, shown: Mask) -> Mask:
    rest = _without_grid(sight, shown)
    _, saturation, value = cv2.split(cv2.cvtColor(sight.rgb, cv2.COLOR_RGB2HSV))
    colorless = (saturation < 75) | (value < 50)
    bright = sight.contrast.light > 1
    tags = []
    for ink in (shown & colorless & bright, rest & colorless & ~bright):
        for part in parts_of(masks.bridged(ink, 2), 150) if ink.sum() > 100 else []:
            corners = masks.enclosing(masks.hull(part.uv), 4)
            if len(corners) == 4 and part.thickness > 3 and _is_tag(sight, corners):
                tags.append(corners + 0.2 * (corners - corners.mean(axis=0)))
    return rest & ~(masks.painted(rest.shape, tags) & masks.grow(colorless)) if tags else rest


def _without_grid(sight: Sight, shown: Mask) -> Mask:
    """Where lines enclose many empty cells, all that is as thin as they are and of their colour goes."""
    contrast, radius = sight.contrast, max(GRID_LINE_M / 2 / sight.pixel, 2)
    lined = masks.grow(shown | (contrast.light < contrast.shade) | (contrast.light > 2 - contrast.shade))
    cells = [hole for hole in masks.outlines(lined, holes=True) if np.ptp(hole, axis=0).min() * sight.pixel > 0.014]
    if len(cells) < GRID_CELLS or sum(np.ptp(cell, axis=0).prod() for cell in cells) < 0.15 * sight.window.area.sum():
        return shown
    lines = lined & ~masks.thick_parts(lined, radius + 1)
    inked = contrast.tint < max(2.5 * float(np.percentile(np.append(contrast.tint[lines], 0), 70)), 1.3)
    solid = parts_of(masks.thick_parts(shown & inked, radius), (5 * radius) ** 2)
    return np.asarray(drawn(solid, shown.shape) | masks.thick_parts(shown & ~inked))


def _is_tag(sight: Sight, corners: Floats) -> bool:
    """A square with a plain border and a busy black and white middle."""
    xy = sight.view.to_table(corners)
    sides = np.linalg.norm(xy - np.roll(xy, 1, axis=0), axis=1)
    if sides.min() < max((0.84 if sight.view.posed else 0.75) * sides.max(), 12 * sight.pixel) or sides.max() > 0.25:
        return False
    square = np.array([[0, 0], [40, 0], [40, 40], [0, 40]], np.float32)
    warp = cv2.getPerspectiveTransform(corners.astype(np.float32), square)
    face = cv2.warpPerspective(sight.contrast.light, warp, (40, 40))
    black, white = np.percentile(face[3:-3, 3:-3], (8, 92))
    dark = face < (black + white) / 2
    border = np.concatenate([dark[2:-2, [2, -3]].ravel(), dark[[2, -3], 2:-2].ravel()]).mean()
    changes = [np.diff(dark[8:-8, 8:-8], axis=axis).sum() / 24 for axis in (0, 1)]
    return bool(
        black < 0.5 * white and abs(border - 0.5) > 0.3 and min(changes) > 1.2 and dark[5:-5, 5:-5].mean() > 0.24
    )
