"""The models' error on fresh tables, beside what can be known from a first look."""

from dataclasses import dataclass, replace

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.scene import Kind
from keyplan.dynamics.identification import Evidence
from keyplan.dynamics.models import Models
from keyplan.dynamics.predictor import Predictor, stroke_ends
from keyplan.dynamics.sampling import random_strokes
from keyplan.dynamics.table import Table
from keyplan.dynamics.transitions import MOVED, mean_error
from keyplan.simulation.layout import Layout
from keyplan.simulation.sampling import random_layout
from keyplan.simulation.world import World

COLUMNS = ("no motion", "sweep", "model", "model, physics estimated", "MuJoCo, typical physics")
PUSHES_A_TABLE = 6


@dataclass(frozen=True)
class Miss:
    number: int
    """Of the push on its table, from 0."""
    travel: float
    metres: tuple[float, ...]
    """By COLUMNS."""


def _typical(layout: Layout, world: World, stroke: Floats) -> Floats:
    """The simulator's own prediction when it, too, is not told the friction, stiffness or support."""
    items = [item.model_copy(update={"support": 0.78, "stiffness": 0.02}) for item in world.objects()]
    twin = World(replace(layout, table_friction=0.55, tool_friction=0.45, mutual_friction=0.4).holding(items))
    twin.push(stroke[:2], stroke_ends(stroke))
    return Table(twin.objects()).points


def misses(models: Models, kind: Kind, seed: int) -> list[Miss]:
    rng = np.random.default_rng([seed, 7])
    layout, evidence, found = random_layout(kind, rng), Evidence(), []
    world = World(layout)
    for number in range(PUSHES_A_TABLE):
        before = Table(world.objects())
        predictor = Predictor(models, before, layout.tool)
        if not len(strokes := random_strokes(predictor, rng, 16)[:1]):
            break
        guesses = (
            before.points,
            predictor.swept(strokes)[0],
            predictor.predict(strokes)[0],
            Predictor(evidence.applied(models), before, layout.tool).predict(strokes)[0],
            _typical(layout, world, strokes[0]),
        )
        world.push(strokes[0, :2], stroke_ends(strokes[0]))
        after = Table(world.objects())
        if np.abs(after.points - before.points).max() > MOVED:
            errors = tuple(mean_error([before.points], [guess], [after.points]) for guess in guesses)
            found.append(Miss(number, float(strokes[0, 3]), errors))
        evidence = evidence.after(models, before, after, layout.tool, strokes[0])
    return found
