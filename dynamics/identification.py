"""Estimates a table's physics from the misses seen so far in an episode."""

from dataclasses import replace
from itertools import product
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from keyplan.core.arrays import Floats, StoredFloats
from keyplan.core.setup import Tool
from keyplan.dynamics.bodies import Conditions
from keyplan.dynamics.materials import Material
from keyplan.dynamics.models import Model, Models
from keyplan.dynamics.predictor import UNBOUNDED, Predictor, physics_of
from keyplan.dynamics.table import Table
from keyplan.dynamics.transitions import MOVED, paired
from keyplan.dynamics.variants import scaled

CHOICES = {
    "tool_friction": (0.35, 1.0, 1.8),
    "mutual_friction": (0.3, 1.0, 1.7),
    "gyration": (0.75, 1.0, 1.3),
    "bend_length": (0.5, 1.0, 1.7, 2.6),
}
"""The factors that are tried on each constant that can be estimated."""
SHARPNESS = 5
"""A hypothesis's likelihood falls as this power of its miss."""
NOISE = 0.002
"""Metres of miss that even the true physics would show."""


def _hypotheses(material: Material) -> tuple[list[str], Floats]:
    names = [name for name in material.constants if name in CHOICES]
    return names, np.array(list(product(*(CHOICES[name] for name in names))))


def _with(model: Model, factors: Floats) -> Model:
    names = _hypotheses(model.material)[0]
    return replace(model, physics=scaled(model.physics, dict(zip(names, factors.tolist(), strict=True))))


def _swept_under(tried: list[Models], table: Table, tool: Tool, stroke: Floats) -> Floats:
    conditions = [Conditions(physics_of(one, table.objects), [0.0] * len(table.objects), UNBOUNDED) for one in tried]
    predictor = Predictor(tried[0], table, tool, conditions=conditions)
    return predictor.swept(np.tile(stroke, (len(tried), 1)), range(len(tried)))


class Evidence(BaseModel):
    """For each material: every hypothesis's log-likelihood."""

    model_config = ConfigDict(frozen=True)

    scores: dict[str, StoredFloats] = {}

    def after(self, models: Models, before: Table, now: Table, tool: Tool, stroke: Floats) -> Self:
        """With one more push seen. The tables hold the same objects."""
        scores = dict(self.scores)
        for kind in {thing.kind for thing in before.objects}:
            names, material = [thing.id for thing in before.objects if thing.kind == kind], models[kind].material
            if not set(names) <= set(now.by_id):
                continue
            own, seen = before.indices(names), now.points[now.indices(names)]
            if material.cohesive and len(own) != len(seen):
                continue
            tried = [{**models, kind: _with(models[kind], row)} for row in _hypotheses(material)[1]]
            swept = _swept_under(tried, before, tool, stroke)[:, own]
            start = before.points[own]
            moved = np.linalg.norm(swept - start, axis=2).max(axis=0) > 2 * MOVED
            truth = np.array([seen if material.cohesive else paired(state, seen) for state in swept])
            if moved.any() and np.linalg.norm(truth[0] - start, axis=1)[moved].mean() > 2 * MOVED:
                misses = np.linalg.norm(swept - truth, axis=2)[:, moved].mean(axis=1)
                scores[kind] = scores.get(kind, 0.0) - SHARPNESS * np.log(misses + NOISE)
        return type(self)(scores=scores)

    def applied(self, models: Models) -> Models:
        """The models, with each constant scaled by its posterior geometric mean."""
        adjusted = dict(models)
        for kind, scores in self.scores.items():
            logs = np.log(_hypotheses(models[kind].material)[1])
            belief = np.exp(scores - scores.max() - (logs**2).sum(axis=1))
            adjusted[kind] = _with(models[kind], np.exp(belief @ logs / belief.sum()))
        return adjusted
