"""Open-loop planning: the pushes that the models expect to reach a goal."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.errors import PlanError
from keyplan.core.scene import Scene
from keyplan.core.setup import Board, Stick, Tool
from keyplan.core.wire import TargetResult
from keyplan.dynamics.materials import MATERIALS
from keyplan.dynamics.models import Models
from keyplan.planners.headway import Headway, stuck_error
from keyplan.planners.pursuit import Pursuit, moved_scene, refuse_impossible
from keyplan.planners.results import stage_targets
from keyplan.planners.search import Search, next_push
from keyplan.planners.stages import movers

MOST_PUSHES = 80


@dataclass(frozen=True)
class PushSequence:
    strokes: list[Floats]
    targets: list[TargetResult]
    end: Scene


def pick_tool(pursuit: Pursuit, scene: Scene) -> Tool:
    kinds = {scene[name].kind for stage in pursuit.goal.stages for name in movers(stage, scene)}
    return Stick() if kinds and all(MATERIALS[kind].prefers_stick for kind in kinds) else Board()


def plan_sequence(
    models: Models, pursuit: Pursuit, scene: Scene, tool: Tool, seed: int, pause: Callable[[], None]
) -> PushSequence:
    rng, strokes, targets = np.random.default_rng(seed), list[Floats](), list[TargetResult]()
    while not pursuit.finished:
        objective, headway = pursuit.objective(scene), Headway()
        first = objective, scene
        refuse_impossible(objective, scene)
        while not objective.holds(objective.table.points):
            headway = headway.after(objective)
            full = len(strokes) == MOST_PUSHES
            choice = (
                None if headway.stalled or full else next_push(Search(models, objective, tool, scene.view), rng, pause)
            )
            if choice is None:
                if objective.holds(objective.table.points, pursuit.slack):
                    break
                raise (
                    PlanError("push_limit", f"The goal needs more than {MOST_PUSHES} pushes.")
                    if full
                    else stuck_error(objective, headway)
                )
            strokes.append(choice.stroke)
            scene = moved_scene(scene, objective.table.at(choice.state))
            objective = pursuit.objective(scene)
        targets += stage_targets(pursuit, *first, objective)
        pursuit = pursuit.next_stage(scene)
    return PushSequence(strokes, targets, scene)
