"""Splitting a region of one paint where depth shows flat tops at different heights."""

import cv2
import numpy as np
from scipy.spatial import cKDTree

from keyplan.perception import masks
from keyplan.perception.regions import Region
from keyplan.perception.seeing.sight import Sight

SMALLEST_TOP_M = 0.012
STEP_M = 0.0035


def split_by_level(sight: Sight, region: Region) -> list[Region]:
    relief, smallest = sight.relief, (SMALLEST_TOP_M / sight.pixel) ** 2
    if relief is None or region.area < 3 * smallest or region.thickness * sight.pixel < 1.3 * SMALLEST_TOP_M:
        return [region]
    heights = relief.smooth[region.box]
    steps = cv2.morphologyEx(cv2.blur(heights, (3, 3)), cv2.MORPH_GRADIENT, np.ones((3, 3)))
    level = masks.thick_parts(region.mask & (steps < 0.0008 + 1.3 * relief.noise) & (heights > 0.01), 2)
    tops = region.keeping(level).parts(smallest * 0.7)
    levels = np.array([top.values(relief.smooth).mean() for top in tops])
    if (
        len(tops) < 2
        or np.ptp(levels) < STEP_M * relief.slack / 2
        or sum(top.area for top in tops) < 0.25 * region.area
    ):
        return [region]
    order = levels.argsort()
    names = np.empty(len(tops), int)
    names[order] = np.append(0, (np.diff(levels[order]) > STEP_M * relief.slack / 2).cumsum())
    seeds = [sight.view.to_table(top.uv, height) for top, height in zip(tops, levels, strict=True)]
    own = region.values(relief.smooth)
    xy = sight.view.to_table(region.uv, own.clip(0))
    distances = [
        cKDTree(seed).query(xy)[0] + 3 * np.maximum(own - height - 0.002, 0) + 0.1 * np.abs(own - height)
        for seed, height in zip(seeds, levels, strict=True)
    ]
    labels = np.full(region.mask.shape, -1)
    labels[region.mask] = names[np.argmin(distances, axis=0)]
    return [part for name in np.unique(names) for part in region.keeping(labels == name).parts(smallest * 0.7)]
