"""Depth as heights above the table, with how far this camera can be trusted."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from keyplan.core.arrays import Floats, Mask
from keyplan.perception import masks
from keyplan.perception.regions import Region, parts_of
from keyplan.perception.seeing import table


@dataclass(frozen=True)
class Relief:
    """Metres above the table. `heights` is NaN where the camera has no reading; `smooth` has those filled in."""

    heights: Floats
    smooth: Floats
    noise: float
    floor: float
    """Anything higher stands on the table."""
    high: Mask
    """What does, with its blurred edges put half way up."""
    slack: float = 2.0
    """How many pixels an edge in depth may lie from the same edge in colour."""

    @property
    def sharp(self) -> bool:
        """Whether depth's edges can be believed to a pixel or two."""
        return self.slack <= 3

    @property
    def least(self) -> float:
        """The lowest that a small thing can be told from the table; a camera that blurs has ripples too."""
        return self.floor * (1 + (self.slack - 2) / 4)

    def slope(self, region: Region) -> float:
        """How much its upper part typically rises from one pixel to the next."""
        heights = cv2.blur(self.smooth[region.box], (3, 3))
        upper = region.core & (heights > 0.7 * heights[region.core].max())
        return float(np.median(np.hypot(*np.gradient(heights))[upper])) if upper.any() else 0.0

    def is_raised(self, region: Region) -> bool:
        """Whether a region is more likely above the table than on it, though too thin to be measured."""
        return region.typical(self.smooth) > 0.45 * self.least

    def registered(self, contrasting: Mask) -> Self:
        """With `slack` measured, from how far tall pieces spill over their coloured outlines."""
        spills = [
            (part.area - seen) / np.sqrt(part.area)
            for part in parts_of(self.smooth > 0.012, 200)
            if (seen := part.values(contrasting).sum()) > 0.6 * part.area
            and part.area < 2 * part.thickness**2
            and 0.018 < part.values(self.smooth).max() < 0.08
        ]
        return replace(self, slack=float(np.clip(2.5 * np.percentile(spills or [0], 65), 2, 7)))


def measure_relief(above_plane: Floats, workspace: Mask) -> Relief:
    heights, noise = table.levelled(above_plane, workspace)
    known = np.isfinite(heights)
    total, weight = np.where(known, heights, np.float32(0)), known.astype(np.float32)
    smooth = total.copy()
    for side in (15, 3):
        share = cv2.blur(weight, (side, side))
        np.divide(cv2.blur(total, (side, side)), share, out=smooth, where=~known & (share > 1e-3))
    smooth, floor = cv2.medianBlur(smooth, 3), max(0.0025, 2.5 * noise)
    edge = np.clip(0.4 * cv2.dilate(smooth, np.ones((3, 3))), floor, 0.012)
    return Relief(heights, smooth, noise, floor, masks.thick_parts(smooth > edge))
