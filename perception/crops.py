"""Pictures of single objects, as CLIP is shown them."""

import cv2
import numpy as np

from keyplan.core.arrays import Floats, Rgb
from keyplan.core.frame import Frame
from keyplan.core.scene import Scene, SceneObject

MARGIN = 1.5
SMALLEST_PX = 32


def square_crop(rgb: Rgb, uv: Floats) -> Rgb:
    """A square round the pixels `uv` with some of their surroundings; the picture's edge is repeated if need be."""
    low, high = uv.min(axis=0), uv.max(axis=0)
    side = int(np.clip(MARGIN * (high - low).max(), SMALLEST_PX, max(rgb.shape)))
    centre = np.clip((low + high) / 2, 0, np.array(rgb.shape[1::-1]) - 1)
    return np.asarray(cv2.getRectSubPix(rgb, (side, side), tuple(centre.tolist())), np.uint8)


def crop(frame: Frame, scene: Scene, thing: SceneObject) -> Rgb:
    corners = np.concatenate([thing.points - thing.radius, thing.points + thing.radius])
    return square_crop(frame.rgb, np.concatenate([scene.view.to_pixel(corners, z) for z in (0.0, thing.height)]))
