"""Making scene objects from measurements. Ids are given later."""

from typing import Any

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.scene import Kind, SceneObject
from keyplan.perception import colors


def thing(kind: Kind, points: Floats, rgb: tuple[int, int, int], **more: Any) -> SceneObject:
    return SceneObject(id="", kind=kind, points=points, rgb=rgb, color=colors.name(rgb), **more)


def moved(old: SceneObject, points: Floats) -> SceneObject:
    """Seen again, at `points`."""
    return old.model_copy(update={"points": points, "visible": True})


def farthest_points(points: Floats, count: int, start: Floats, spacing: float = 0.0) -> Floats:
    """Farthest-point sampling, from the point nearest `start`, up to `count` points over `spacing` apart."""
    flat = points[:, 0] + 1j * points[:, 1]
    chosen = [int(np.abs(flat - complex(*start)).argmin())]
    distances = np.abs(flat - flat[chosen[0]])
    while len(chosen) < count and distances.max() > spacing:
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, np.abs(flat - flat[chosen[-1]]))
    return points[chosen]
