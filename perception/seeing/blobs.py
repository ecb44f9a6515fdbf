"""A blob: a region of one paint, with its colour, its size in metres and its height."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from keyplan.perception.regions import Region
from keyplan.perception.seeing.relief import Relief
from keyplan.perception.seeing.sight import Sight


@dataclass(frozen=True, eq=False)
class Blob:
    region: Region
    rgb: tuple[int, int, int]
    pixel: float
    """Metres a pixel, where it lies."""
    height: float | None
    """Of its top, in metres: 0 where it is flat, and None where no depth tells."""
    strength: float
    """Its contrast with the table; under 1, only depth shows it."""

    @property
    def area(self) -> float:
        return self.region.area * self.pixel**2

    @property
    def thickness(self) -> float:
        return self.region.thickness * self.pixel

    @cached_property
    def length(self) -> float:
        return float(max(cv2.minAreaRect(self.region.uv.astype(np.float32))[1]) + 1) * self.pixel


def measured(sight: Sight, region: Region) -> Blob:
    pixel = sight.pixel_at(region)
    height = height_of(sight.relief, region, pixel) if sight.relief else None
    return Blob(region, sight.color(region), pixel, height, region.typical(sight.contrast.strength))


def height_of(relief: Relief, region: Region, pixel: float) -> float | None:
    heights = relief.heights[region.box][region.core]
    heights = np.sort(heights[np.isfinite(heights)])
    if len(heights) < max(0.15 * region.core.sum(), 2):
        return None
    if heights[len(heights) // 2] > 0.7 * relief.least:
        upper = heights[int(0.85 * (len(heights) - 1))]
        return float(np.median(heights[heights >= upper - max(3 * relief.noise, 0.1 * upper)]))
    level = heights[len(heights) // 2] < 0.5 * relief.least
    return 0.0 if level and region.thickness * pixel > 2.2 * relief.least else None
