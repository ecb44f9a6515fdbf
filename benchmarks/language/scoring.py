"""Judges a goal against a label by where the objects would end, so that any way of writing the right goal counts."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.polygons import polyline_distance, resample
from keyplan.core.scene import Scene, SceneObject
from keyplan.dynamics.table import Table
from keyplan.planners.areas import locate
from keyplan.planners.goal import Along, Circle, Clause, Goal, Region
from keyplan.planners.language.builtin.figures import strokes
from keyplan.planners.language.parser import parse
from keyplan.planners.objective import Objective
from keyplan.planners.stages import fix_stage, movers

Verdict = Literal["right", "refused", "wrong"]
SLACK_M = 0.005
FIGURE_SLACK = 0.15
"""As a share of the figure's size."""


def judge(goal: Goal | None, label: str, scene: Scene) -> Verdict:
    """`goal` is None for a refusal, which is right only where the label asks for one."""
    if goal is None:
        return "right" if label == "refuse" else "refused"
    options = [] if label == "refuse" else label.split(" | ")
    return "right" if any(_agrees(goal, option, scene) for option in options) else "wrong"


def _objective(stage: tuple[Clause, ...], scene: Scene) -> Objective:
    return Objective(fix_stage(stage, scene), Table([thing for thing in scene.objects if thing.movable]))


def _agrees(goal: Goal, label: str, scene: Scene) -> bool:
    if label.startswith("figure "):
        _, shape, *names = label.split()
        return len(goal.stages) == 1 and not goal.avoid and _draws(goal.stages[0], shape, names, scene)
    wanted = parse(label, scene)
    if len(goal.stages) != len(wanted.stages) or _avoided(goal.avoid) != _avoided(wanted.avoid):
        return False
    for given, reference in zip(goal.stages, wanted.stages, strict=True):
        objective = _objective(given, scene)
        state = objective.destinations()
        same = set(given) == set(reference) or _objective(reference, scene).holds(state, SLACK_M)
        if not same or not set(movers(given, scene)) <= set(movers(reference, scene)):
            return False
        moved = objective.table.at(state).by_id
        scene = scene.model_copy(update={"objects": tuple(moved.get(thing.id, thing) for thing in scene.objects)})
    return True


def _avoided(regions: tuple[Region, ...]) -> set[str]:
    """A margin round an object counts as that object; any other drawn region, as a region."""
    anchors = (r if isinstance(r, str) else r.centre.anchor if isinstance(r, Circle) else "C" for r in regions)
    return set(anchors)


def _draws(stage: tuple[Clause, ...], shape: str, names: list[str], scene: Scene) -> bool:
    return sorted(movers(stage, scene)) == sorted(names) and _is_figure(
        _figure_points(stage, names, scene), shape, scene
    )


def fulfils(label: str, start: Scene, now: Sequence[SceneObject]) -> bool:
    """Whether a label of one stage, fixed on the scene at the start, holds for the objects now."""
    table = Table([thing for thing in now if thing.movable])
    if label.startswith("figure "):
        return _is_figure(table.points, label.split()[1], start)
    return _objective(parse(label, start).stages[0], start).holds(table.points, 2 * SLACK_M)


def _is_figure(world_points: Floats, shape: str, scene: Scene) -> bool:
    points = world_points @ scene.view.axes.T
    size = np.ptp(points, axis=0)
    if shape in ("horizontal", "vertical"):
        return bool(size[int(shape == "horizontal")] < FIGURE_SLACK * size.max())
    pattern = strokes()[shape]
    pattern = (pattern - pattern.min(axis=0)) / np.ptp(pattern, axis=0)
    unit = (points - points.min(axis=0)) / np.maximum(size, size.max() / 3)
    gaps = np.linalg.norm(resample(pattern, 30)[:, None] - unit, axis=2).min(axis=1)
    return bool(polyline_distance(unit, pattern).max() < FIGURE_SLACK and gaps.max() < FIGURE_SLACK + 2 / len(unit))


def _figure_points(stage: tuple[Clause, ...], names: list[str], scene: Scene) -> Floats:
    """A pile is judged by the path that it is sent along."""
    objective = _objective(stage, scene)
    if scene[names[0]].kind == "granular" and isinstance(stage[0], Along) and stage[0].path:
        return resample(np.array([locate(place, scene) for place in stage[0].path]), 40)
    state, table = objective.destinations(), objective.table
    ends = (table.centre(name, state)[None] if scene[name].is_polygon else table.of(name, state) for name in names)
    return np.concatenate(list(ends))
