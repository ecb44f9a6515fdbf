"""Turning recognised things into a scene: ids, keypoint labels, and a scale where the picture has none."""

from collections.abc import Sequence

import numpy as np

from keyplan.core.polygons import arc_length
from keyplan.core.scene import Keypoint, Scene, SceneObject
from keyplan.core.view import View
from keyplan.perception import keypoints
from keyplan.perception.fitting import grains, ropes, shapes

ORDER = ("t_block", "rope", "granular", "cube", "mark", "obstacle")
BAND_M = 0.04


def extended(scene: Scene, things: Sequence[SceneObject], after: Scene) -> Scene:
    """With more things, numbered on from `after`: by kind, then from the picture's left to its right."""
    right, up = scene.view.axes

    def place(thing: SceneObject) -> tuple[int, int, float]:
        return ORDER.index(thing.kind), round(float(thing.position @ right) / BAND_M), -float(thing.position @ up)

    first = max((int(thing.id[1:]) for thing in after.objects), default=0) + 1
    named = [
        _facing(t, scene.view).model_copy(update={"id": f"o{n}"})
        for n, t in enumerate(sorted(things, key=place), first)
    ]
    first = max((int(point.label[1:]) for point in after.keypoints), default=0) + 1
    sampled = [(thing.id, position) for thing in named for position in keypoints.sample(thing)]
    points = [Keypoint(label=f"p{n}", object=owner, position=xy) for n, (owner, xy) in enumerate(sampled, first)]
    return Scene(view=scene.view, objects=(*scene.objects, *named), keypoints=(*scene.keypoints, *points))


def _facing(thing: SceneObject, view: View) -> SceneObject:
    """A rope starts at its left end."""
    backwards = thing.kind == "rope" and (thing.points[-1] - thing.points[0]) @ view.axes[0] < 0
    return thing.model_copy(update={"points": thing.points[::-1]}) if backwards else thing


def guess_scale(things: Sequence[SceneObject]) -> float:
    """The factor that gives the things their usual sizes."""
    ratios = []
    for thing in things:
        short, long = shapes.sides(thing.points)
        if thing.kind == "cube":
            ratios.append(0.03 / np.sqrt(short * long) if long < 1.5 * short else 0.06 / long)
        elif thing.kind == "t_block":
            ratios += [0.12 / np.linalg.norm(thing.points[4] - thing.points[5])] * 3
        elif thing.kind == "rope":
            ratios.append(np.sqrt(0.4 / arc_length(thing.points) * 0.005 / thing.radius))
        elif thing.kind == "granular":
            ratios.append(grains.TYPICAL_RADIUS_M / thing.radius)
    return float(np.clip(np.median(ratios or 1.0), 0.25, 3.0))


def rescaled(thing: SceneObject, factor: float) -> SceneObject:
    sizes = {name: getattr(thing, name) for name in ("points", "radius", "height", "interior")}
    scaled = thing.model_copy(update={name: size * factor for name, size in sizes.items() if size is not None})
    return scaled.model_copy(update={"points": ropes.evenly(scaled.points)}) if thing.kind == "rope" else scaled
