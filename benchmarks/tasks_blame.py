"""Which stage lost a trial: the episode's records, compared with the simulator's true state at each step."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from keyplan.core.arrays import Floats
from keyplan.core.polygons import resample, signed_distance
from keyplan.core.view import View
from keyplan.core.wire import Episode, ObjectResult, PlanResult
from keyplan.simulation.layout import Item
from keyplan.simulation.trial import Trial

Stage = Literal["perception", "interpretation", "tracking", "planning", "service"]
CENTRE_ERROR = {"cube": 0.006, "t_block": 0.006, "mark": 0.008}
"""Metres by which a rigid thing may be seen off its true place."""
POINT_ERROR = 0.015
"""The same for any point of a rope, and for 95% of a pile's grains."""
TARGET_ERROR = 0.03
"""Metres by which the targets' mean may lie outside the mark's outline."""
LANGUAGE_FAILURES = ("not_understood", "vlm_unavailable", "vlm_invalid")


def blame(trial: Trial, episode: Episode, prohibition: bool = True) -> tuple[Stage, str]:
    """The earliest stage whose output is wrong, and the evidence. `planning` covers the dynamics and the stop test."""
    code, detail = (episode.error.code, episode.error.detail) if episode.error else ("", "")
    if code == "internal":
        return "service", detail
    if code in LANGUAGE_FAILURES:
        return "interpretation", detail
    seen = [(step.step, step.result) for step in episode.steps if step.result and step.step <= trial.pushes]
    if not seen:
        return ("perception" if code == "object_not_found" else "planning"), detail
    view, (_, first), (last_step, last) = trial.renderer.view, seen[0], seen[-1]
    if fault := misreading(trial.history[0], first.objects, view):
        return "perception", fault
    if code == "object_not_found" and not trial.pushes:
        return "interpretation", detail
    if first.targets and (fault := _wrong_goal(trial, first, prohibition)):
        return "interpretation", fault
    faults = [
        f"step {n}: {fault}" for n, result in seen if (fault := misreading(trial.history[n], result.objects, view))
    ]
    if misreading(trial.history[last_step], last.objects, view) or 2 * len(faults) >= len(seen):
        return "tracking", faults[-1]
    verdict = trial.verdict()
    return "planning", next(iter((*verdict.unsafe, *verdict.violations)), detail or "it stopped short of the goal")


def _pairs(truth: Sequence[Item], seen: Sequence[ObjectResult]) -> dict[str, ObjectResult]:
    """What was reported for each true item, by its id: the nearest of its kind, one to one."""
    if not seen:
        return {}
    unlike = np.array([[item.kind != other.kind for other in seen] for item in truth])
    cost = cdist([item.position for item in truth], [other.position for other in seen]) + 10 * unlike
    return {truth[i].id: seen[j] for i, j in zip(*linear_sum_assignment(cost), strict=True) if not unlike[i, j]}


def misreading(truth: Sequence[Item], seen: Sequence[ObjectResult], view: View) -> str | None:
    """The first way in which reported objects differ from the true ones by enough to matter."""
    pairs = _pairs(truth, seen)
    for item in truth:
        if item.id not in pairs:
            return f"the {item.name} was missed"
        error = _error(item, pairs[item.id], view)
        if error > CENTRE_ERROR.get(item.kind, POINT_ERROR):
            return f"the {item.name} was seen {error * 1000:.0f} mm off"
    extra = [other for other in seen if other.kind != "mark" and other not in pairs.values()]
    return f"a {extra[0].color} {extra[0].kind} was seen that is not there" if extra else None


def _error(item: Item, seen: ObjectResult, view: View) -> float:
    if item.is_polygon:
        return float(np.linalg.norm(item.position - np.array(seen.position)))
    points: Floats = view.to_table(seen.point_pixels, item.radius)
    if item.kind == "rope":
        distances = cdist(resample(item.points, 200), resample(points, 200))
        return float(max(distances.min(axis=axis).max() for axis in (0, 1)))
    distances = cdist(item.points, points)
    return float(max(np.quantile(distances.min(axis=axis), 0.95) for axis in (0, 1)))


def _wrong_goal(trial: Trial, result: PlanResult, prohibition: bool) -> str | None:
    task, truth = trial.task, trial.history[0]
    ids = {true_id: seen.id for true_id, seen in _pairs(truth, result.objects).items()}
    if not {target.object for target in result.targets} <= {ids[item.id] for item in truth[: task.movers]}:
        return "the wrong object was given a target"
    for mark in truth[task.movers : task.movers + 1]:
        miss = signed_distance(np.array([target.to for target in result.targets]).mean(axis=0), mark.points)
        if miss > TARGET_ERROR:
            return f"the targets lie {miss * 100:.0f} cm from the {mark.name}"
    ignored = [item for item in task.forbidden(truth) if prohibition and ids[item.id] not in result.avoided]
    return f"the {ignored[0].name} was not among the things to avoid" if ignored else None
