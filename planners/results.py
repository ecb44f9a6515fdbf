"""Scenes, goals and strokes as wire types."""

from collections.abc import Sequence

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.scene import Scene, SceneObject
from keyplan.core.setup import Tool
from keyplan.core.view import View
from keyplan.core.wire import Exchange, KeypointResult, ObjectResult, PlanResult, Point, Push, TargetResult
from keyplan.dynamics.predictor import carry, stroke_ends
from keyplan.dynamics.table import Table
from keyplan.planners.aims import Pose, lengths
from keyplan.planners.areas import locate
from keyplan.planners.goal import Reach
from keyplan.planners.objective import Objective
from keyplan.planners.pursuit import Pursuit, moved_scene


def _position(view: View, xy: Floats) -> Point | None:
    return (round(float(xy[0]), 5), round(float(xy[1]), 5)) if view.metric else None


def _pixels(view: View, xy: Floats, height: float = 0.0) -> list[Point]:
    return [(u, v) for u, v in view.to_upload(view.to_pixel(np.atleast_2d(xy), height)).round(1).tolist()]


def _pixel(view: View, xy: Floats, thing: SceneObject | None = None) -> Point:
    """Where a place on the table is seen; or one on an object, at its middle height."""
    return _pixels(view, xy, thing.height / 2 if thing else 0.0)[0]


def _object(view: View, thing: SceneObject) -> ObjectResult:
    seen_at = thing.points[len(thing.points) // 2] if thing.kind == "rope" else thing.position
    return ObjectResult(
        id=thing.id,
        kind=thing.kind,
        color=thing.color,
        pixel=_pixel(view, seen_at, thing),
        position=_position(view, thing.position),
        point_pixels=_pixels(view, thing.points, thing.height / 2),
    )


def push_result(view: View, stroke: Floats) -> Push:
    start, end = stroke[:2], stroke_ends(stroke)
    return Push(
        start=_position(view, start),
        end=_position(view, end),
        start_pixel=_pixel(view, start),
        end_pixel=_pixel(view, end),
    )


def stage_targets(pursuit: Pursuit, objective: Objective, scene: Scene, last: Objective) -> list[TargetResult]:
    """The paper's form as it was written. Otherwise each mover's centre, and its keypoints if it turns or reshapes.

    Where the goal leaves the place open, as "straighten" does, `last` gives it: the objective after the pushes.
    """
    origin, table = pursuit.origin, objective.table
    followed = [t for t in table.objects if t.id in origin and len(t.points) == len(origin[t.id].points)]
    keypoints = {p.label: p for p in (*moved_scene(origin, Table(followed)).keypoints, *scene.keypoints)}
    reference, goal = pursuit.reference(scene), objective.destinations()
    open_ended = table.indices({aim.object for aim in objective.aims} - {a.object for a in objective.aims if a.fixed})
    goal[open_ended] = last.destinations()[open_ended]
    arrows = [
        (keypoints[clause.keypoint].object, keypoints[clause.keypoint].position, locate(clause.to, reference))
        for clause in pursuit.clauses
        if isinstance(clause, Reach)
    ]
    written, turning = {name for name, _, _ in arrows}, {aim.object for aim in objective.aims if isinstance(aim, Pose)}
    for name in dict.fromkeys(aim.object for aim in objective.aims if aim.object not in written):
        thing, centre = scene[name], objective.table.centre(name, goal)
        places = np.array([point.position for point in scene.keypoints if point.object == name]).reshape(-1, 2)
        reshaped = thing.kind == "rope" or (thing.kind == "granular" and lengths(centre - thing.position) < 0.01)
        if not (reshaped and len(places)):
            arrows.append((name, thing.position, centre))
        if reshaped or (name in turning and len(places) > 1):
            arrows += [
                (name, *pair) for pair in zip(places, carry(thing, objective.table.of(name, goal), places), strict=True)
            ]
    view = scene.view
    return [
        TargetResult(
            object=name,
            from_pixel=_pixel(view, start, scene[name]),
            to_pixel=_pixel(view, end),
            to=_position(view, end),
            **{"from": _position(view, start)},
        )
        for name, start, end in arrows
    ]


def plan_result(
    scene: Scene,
    *,
    interpreter: str,
    specification: str,
    exchange: Exchange | None,
    pursuit: Pursuit,
    targets: list[TargetResult],
    tool: Tool,
    strokes: Sequence[Floats],
    predicted: Sequence[SceneObject],
) -> PlanResult:
    view = scene.view
    keypoints = [
        KeypointResult(
            label=point.label,
            object=point.object,
            pixel=_pixel(view, point.position, scene[point.object]),
            position=_position(view, point.position),
        )
        for point in scene.keypoints
    ]
    return PlanResult(
        interpreter=interpreter,
        objects=[_object(view, thing) for thing in scene.objects],
        keypoints=keypoints,
        specification=specification,
        exchange=exchange,
        targets=targets,
        avoided=[region for region in pursuit.goal.avoid if isinstance(region, str)],
        tool=tool,
        pushes=[push_result(view, stroke) for stroke in strokes],
        predicted=[_object(view, thing) for thing in predicted],
        timings={},
    )
