"""A second way to draw a table, unlike the renderer in every respect: flat colours, tops alone, no shadows."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from keyplan.core.arrays import Floats, Rgb
from keyplan.core.view import View
from keyplan.simulation.layout import Item
from keyplan.simulation.shapes import regular

TABLE = (236, 234, 228)


def cartoon(view: View, items: Sequence[Item]) -> tuple[Rgb, Floats]:
    """Colour and depth. The depth is exact, but for a band of holes along every edge."""
    rgb, heights = np.full((*view.size[::-1], 3), TABLE, np.uint8), np.zeros(view.size[::-1], np.float32)
    for item in sorted(items, key=lambda item: item.height):
        for polygons in _faces(item):
            rings = [(view.to_pixel(polygon, item.height - item.radius) * 16).astype(np.int32) for polygon in polygons]
            cv2.fillPoly(rgb, rings, item.rgb, shift=4)
            cv2.fillPoly(heights, rings, item.height, shift=4)
    descent = -view.rays(np.stack(np.meshgrid(*map(np.arange, view.size)), axis=-1))[..., 2]
    edges = cv2.morphologyEx(heights, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0.003
    return rgb, np.where(edges, 0, (view.eye[2] - heights) / descent)


def _faces(item: Item) -> list[list[Floats]]:
    if item.is_polygon:
        return [[item.points] + ([] if item.interior is None else [item.interior])]
    centres = item.points
    if item.kind == "rope":
        centres = np.concatenate([np.linspace(a, b, 8) for a, b in pairwise(centres)])[2:-2]
    return [[centre + regular(12, 2 * item.radius)] for centre in centres]
