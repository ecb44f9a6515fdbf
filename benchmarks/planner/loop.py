"""A closed loop on a benchmark task, for any way of choosing pushes."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.scene import Scene, SceneObject
from keyplan.dynamics.device import CPU
from keyplan.dynamics.identification import Evidence
from keyplan.dynamics.models import Models
from keyplan.dynamics.predictor import stroke_ends
from keyplan.planners.goal import Along, Clause, Gather, Goal, Inside, Move, Place
from keyplan.planners.pursuit import Pursuit, movable_table
from keyplan.planners.search import Search, next_push
from keyplan.simulation.trial import Trial

Chooser = Callable[[Search, Trial, np.random.Generator], Floats | None]
NOISE = 0.0007
"""Metres by which an object is misplaced in what the planner is told."""


@dataclass(frozen=True)
class Run:
    solved: bool
    pushes: int
    error: float
    """Metres by which the worst part of the goal is beyond its tolerance at the end."""
    seconds: list[float]


def ours(search: Search, _: Trial, rng: np.random.Generator) -> Floats | None:
    choice = next_push(search, rng, lambda: None)
    return choice.stroke if choice else None


def task_goal(name: str, trial: Trial) -> Goal:
    ids = [item.id for item in trial.layout.items]
    clauses: dict[str, Clause] = {
        "rope-straightening": Along(objects=("o1",)),
        "cube-collection": Gather(objects=tuple(ids[:-1]), at=Place(anchor=ids[-1])),
        "granular-collection": Gather(objects=("o1",)),
        "t-movement": Inside(objects=("o1",), region="o2"),
        "beans-into-square": Inside(objects=("o1",), region="o2"),
    }
    clause = clauses.get(name, Move(object="o1", to=Place(anchor="o2")))
    return Goal(stages=((clause,),), avoid=tuple(item.id for item in trial.task.forbidden(trial.layout.items)))


def observe(trial: Trial, rng: np.random.Generator) -> Scene:
    things = [{**dict(item), "points": item.points + rng.normal(0, NOISE, 2)} for item in trial.history[-1]]
    return Scene(view=trial.renderer.view, objects=tuple(SceneObject(**thing) for thing in things))


def first_search(models: Models, name: str, trial: Trial, rng: np.random.Generator) -> Search:
    scene = observe(trial, rng)
    objective = Pursuit.begin(task_goal(name, trial), scene, (), None).objective(scene)
    return Search(models, objective, trial.layout.tool, scene.view, device=CPU)


def run(name: str, trial: Trial, models: Models, choose: Chooser = ours, budget: int = 20, learn: bool = True) -> Run:
    """With `learn`, the physics is estimated from the misses so far, as an episode does.

    A push's time includes working out the cost, so each search is given an objective with nothing cached.
    """
    rng, evidence, seconds = np.random.default_rng(0), Evidence(), list[float]()
    scene = observe(trial, rng)
    pursuit = Pursuit.begin(task_goal(name, trial), scene, (), None)
    objective = pursuit.objective(scene)
    while len(seconds) < budget and not objective.holds(objective.table.points):
        began = time.perf_counter()
        search = Search(evidence.applied(models), replace(objective), trial.layout.tool, scene.view, device=CPU)
        stroke = choose(search, trial, rng)
        seconds.append(time.perf_counter() - began)
        if stroke is not None:
            trial.push(stroke[:2], stroke_ends(stroke))
        scene = observe(trial, rng)
        if learn and stroke is not None:
            evidence = evidence.after(models, objective.table, movable_table(scene), trial.layout.tool, stroke)
        objective = pursuit.objective(scene)
    return Run(trial.verdict().solved, len(seconds), objective.worst[0], seconds)
