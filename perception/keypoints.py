"""Keypoints: the few points of each object that a specification can name."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from keyplan.core.arrays import Floats
from keyplan.core.polygons import arc_length, resample
from keyplan.core.scene import SceneObject
from keyplan.perception.fitting import shapes
from keyplan.perception.fitting.things import farthest_points

MOST = 5
SPACING_M = 0.03
SMALL_M = 0.065
STICKER_M = 0.12
T_ENDS = ((0, 1), (3, 4), (5, 6))


def sample(thing: SceneObject) -> Floats:
    """The first is the centre, except on a rope, whose points run from end to end."""
    centre, points = thing.position, thing.points
    if thing.kind == "rope":
        return resample(points, int(np.clip(round(arc_length(points) / 0.1) + 1, MOST, 9)))
    if thing.kind == "t_block":
        return np.array([centre, *(points[list(end)].mean(axis=0) for end in T_ENDS)])
    if thing.kind == "granular":
        return farthest_points(np.concatenate([[centre], points]), MOST, centre, SPACING_M)
    if thing.kind != "mark" or shapes.sides(points)[1] < (
        SMALL_M if thing.interior is not None or not thing.shape else STICKER_M
    ):
        return centre[None]
    rim = points if thing.interior is None else thing.interior
    return farthest_points(np.concatenate([[centre], rim]), MOST, centre, SPACING_M)


def follow(positions: Floats, before: SceneObject, now: SceneObject) -> Floats:
    """Where an object's keypoints are once it has moved."""
    shifted = positions + now.position - before.position
    if now.kind == "rope":
        return resample(now.points, len(positions))
    if now.kind == "t_block":
        return sample(now)
    if now.kind == "granular" and len(now.points) >= len(positions) > 1:
        spread = farthest_points(np.concatenate([[now.position], now.points]), len(positions), now.position)
        rows, columns = linear_sum_assignment(np.linalg.norm(shifted[1:, None] - spread[1:], axis=2))
        shifted[rows + 1] = spread[columns + 1]
    return np.asarray(shifted)
