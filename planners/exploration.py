"""Varied, safe pushes with no goal, for `keyplan adapt` to learn from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from keyplan.core.errors import PlanError
from keyplan.core.scene import Scene, SceneObject
from keyplan.dynamics.device import CPU
from keyplan.dynamics.sampling import random_strokes
from keyplan.planners.aims import Within
from keyplan.planners.areas import Area
from keyplan.planners.language.table import in_view
from keyplan.planners.objective import Objective
from keyplan.planners.pursuit import movable_table
from keyplan.planners.search import Choice, Search


def keeping_central(scene: Scene, forbidden: Sequence[SceneObject]) -> Objective:
    """Prefers everything near the workspace's middle, so that it can be pushed on and on."""
    area, table, off_limits = scene.view.workspace, movable_table(scene), {thing.id for thing in forbidden}
    middle = Area(((area.low + area.high) / 2)[None], float((area.high - area.low).min()) / 4)
    aims = [Within(thing.id, middle, (thing.id,)) for thing in table.objects if thing.id not in off_limits]
    if not aims:
        raise PlanError("object_not_found", f"There is nothing to push. {in_view(scene)}")
    return Objective(aims, table, area, forbidden)


def exploratory_push(search: Search, rng: np.random.Generator) -> Choice:
    """One of the more centring of a few random strokes that pass the checks of any other push."""
    predictor = replace(search.predictor, device=CPU)
    for _ in range(8):
        if choices := search.check(search.landed(random_strokes(predictor, rng, 24))):
            return choices[int(rng.integers(1 + len(choices) // 3))]
    raise PlanError("unreachable", "No push lands clear and keeps things in the workspace. Move them to its middle.")
