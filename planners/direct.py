"""Targets given directly, in place of an instruction, as keypoints and a goal."""

from collections.abc import Sequence

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.errors import PlanError
from keyplan.core.scene import Keypoint, Scene, SceneObject
from keyplan.core.wire import TargetRequest
from keyplan.planners.goal import Goal, Place, Reach
from keyplan.planners.language.table import in_view
from keyplan.planners.objective import footprints

NEAR = 0.02
"""A target's `from` picks the nearest movable object within this many metres."""


def _ends(target: TargetRequest, thing: SceneObject, scene: Scene) -> tuple[Floats, Floats]:
    """`from` and `to` on the table, if `thing` is meant. The pixel of an object is seen at its middle height."""
    view = scene.view
    if target.from_ and target.to and view.metric:
        return np.array(target.from_), np.array(target.to)
    if not (target.from_pixel and target.to_pixel):
        raise PlanError("not_understood", "Targets in metres need a setup with a scale; or give them in pixels.")
    start = view.to_table(view.from_upload(target.from_pixel), thing.height / 2)
    return start, view.to_table(view.from_upload(target.to_pixel))


def _gap(target: TargetRequest, thing: SceneObject, scene: Scene) -> float:
    start = _ends(target, thing, scene)[0]
    return min(float(area.distance(start)) for area in footprints(thing))


def direct_goal(targets: Sequence[TargetRequest], scene: Scene) -> tuple[Scene, Goal, str]:
    """The scene with a keypoint at each `from`, the goal that moves those, and that goal in the goal language."""
    keypoints, clauses, lines = list(scene.keypoints), [], []
    for number, target in enumerate(targets, 1):
        gaps = [(_gap(target, thing, scene), thing.id) for thing in scene.objects if thing.movable]
        near = [pair for pair in gaps if pair[0] < NEAR]
        if not near:
            raise PlanError("object_not_found", f"Nothing movable lies where target {number} starts. {in_view(scene)}")
        thing = scene[min(near)[1]]
        start, end = _ends(target, thing, scene)
        keypoints.append(Keypoint(label=f"p{len(keypoints) + 1}", object=thing.id, position=start))
        dx, dy = end - scene.view.centre
        clauses.append(Reach(keypoint=keypoints[-1].label, to=Place(offset=(dx, dy))))
        right, up = scene.view.axes @ [dx, dy] * 100
        lines.append(f"{keypoints[-1].label} = C + [{right:.1f}, {up:.1f}, 0]")
    return scene.model_copy(update={"keypoints": tuple(keypoints)}), Goal(stages=(tuple(clauses),)), "\n".join(lines)
