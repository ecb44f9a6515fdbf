"""Strokes worth trying: each starts behind a badly placed part of an object and heads roughly for its goal."""

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.scene import SceneObject
from keyplan.core.setup import Tool
from keyplan.dynamics.predictor import directions, stroke_between, stroke_ends
from keyplan.planners.aims import Pull, lengths
from keyplan.planners.objective import Objective
from keyplan.planners.routes import Route

LONGEST = 0.40
"""Metres of one stroke."""


def propose(objective: Objective, tool: Tool, count: int, rng: np.random.Generator) -> Floats:
    """Strokes that begin on an object; the predictor moves each start back to where the tool can land."""
    table, unmet = objective.table, {id(aim) for aim in objective.unmet}
    needs = np.array(
        [
            (0.02 + float(lengths(pull.wanted - pull.places).max())) * (1.0 if id(aim) in unmet else 0.02)
            for aim, pull in zip(objective.aims, objective.pulls, strict=True)
        ]
    )
    strokes = [
        _behind(table.by_id[aim.object], pull, objective.routes.get(aim.object), tool, share, rng)
        for aim, pull, share in zip(
            objective.aims, objective.pulls, rng.multinomial(count, needs / needs.sum()), strict=True
        )
        if share
    ]
    return np.concatenate(strokes)


def _behind(
    thing: SceneObject, pull: Pull, route: Route | None, tool: Tool, count: int, rng: np.random.Generator
) -> Floats:
    need = lengths(pull.wanted - pull.places) ** 2 + 1e-9
    picks = rng.choice(len(need), count, p=need / need.sum())
    places, wanted = pull.places[picks], pull.wanted[picks]
    if route:
        wanted = np.where(rng.random((count, 1)) < 0.8, route.waypoints(places, rng.uniform(4, 35, count)), wanted)
    if thing.is_polygon:
        anywhere = thing.points[rng.integers(len(thing.points), size=count)]
        share = rng.random((count, 1)) ** 2
        places, wanted = places + share * (anywhere - places), wanted + share * (anywhere - places)
    way = wanted - places
    spread = rng.choice([0.02, 0.15, 0.5, 1.5], count, p=[0.15, 0.35, 0.3, 0.2])
    headings = np.arctan2(way[:, 1], way[:, 0]) + spread * rng.standard_normal(count)
    strokes = np.column_stack(
        [places, headings, lengths(way) * rng.uniform(1.1, 1.4, count) + rng.uniform(0.03, 0.07, count)]
    )
    aside = rng.uniform(-1, 1, count) * (tool.half_width + 0.004) * rng.choice([0.3, 1.1], count)
    strokes[:, :2] += aside[:, None] * directions(strokes)[:, ::-1] * [-1, 1]
    return strokes


def perturb(strokes: Floats, scale: float, tool: Tool, rng: np.random.Generator) -> Floats:
    """Nearby strokes, a little longer so that the best length can still be chosen."""
    size = scale * rng.choice([0.3, 1.0], (len(strokes), 1))
    both = size * (0.006 + 0.2 * tool.half_width) * rng.standard_normal((len(strokes), 2))
    ends = stroke_ends(strokes) + both + size * (0.004 + 0.12 * strokes[:, 3:]) * rng.standard_normal(both.shape)
    nearby = stroke_between(strokes[:, :2] + both, ends)
    nearby[:, 3] += rng.uniform(0.01, 0.04, len(strokes))
    return nearby
