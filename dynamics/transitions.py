"""One recorded push, which is what the models learn from and are scored on."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, ConfigDict
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from keyplan.core.arrays import Floats, StoredFloats
from keyplan.core.scene import SceneObject
from keyplan.core.setup import Tool
from keyplan.dynamics.models import Models
from keyplan.dynamics.predictor import Predictor
from keyplan.dynamics.table import Table

MOVED = 0.002
"""Metres that a particle must truly go to count towards an error."""


def paired(predicted: Floats, seen: Floats) -> Floats:
    """For each predicted grain a seen one, one to one as far as their numbers allow."""
    apart = cdist(predicted, seen, "sqeuclidean")
    pairing, (rows, columns) = apart.argmin(axis=1), linear_sum_assignment(apart)
    pairing[rows] = columns
    partners: Floats = seen[pairing]
    return partners


class Transition(BaseModel):
    model_config = ConfigDict(frozen=True)

    objects: tuple[SceneObject, ...]
    tool: Tool
    stroke: StoredFloats
    after: StoredFloats
    """The objects' points once the tool has lifted, in the order that they had before."""
    followed: bool = True
    """False for a pile seen by a camera: `after` then holds its grains in any order and number."""

    def outcome(self, predicted: Floats) -> Floats:
        """Where each point went. Grains that could not be followed are paired with the predicted ones."""
        return self.after if self.followed else paired(predicted, self.after)

    def predictor(self, models: Models) -> Predictor:
        return Predictor(models, Table(self.objects), self.tool)

    def mirrored(self) -> "Transition":
        """The same push seen in a mirror. Polygons keep their winding, and a T the order of its corners."""
        table = Table(self.objects)
        order = np.concatenate(
            [np.roll(table.indices([t.id])[::-1], 2) if t.is_polygon else table.indices([t.id]) for t in self.objects]
        )
        return Transition(
            objects=tuple(table.at(table.points[order] * [1, -1]).objects),
            tool=self.tool,
            stroke=self.stroke * [1, -1, -1, 1],
            after=(self.after[order] if self.followed else self.after) * [1, -1],
            followed=self.followed,
        )

    def blurred(self, noise: float, rng: np.random.Generator) -> "Transition":
        """As a camera might have seen its start, with an error of about `noise` metres."""
        table = Table(self.objects)
        offsets = rng.normal(0, noise, (len(self.objects), 2))[table.owners]
        offsets += rng.normal(0, noise / 2, offsets.shape)
        return self.model_copy(update={"objects": tuple(table.at(table.points + offsets).objects)})


def mean_error(before: Sequence[Floats], predicted: Sequence[Floats], after: Sequence[Floats]) -> float:
    """Metres between predicted and true places: the mean over pushes of the mean over their moved particles."""
    errors = []
    for start, guess, truth in zip(before, predicted, after, strict=True):
        moved = np.linalg.norm(truth - start, axis=1) > MOVED
        if moved.any():
            errors.append(np.linalg.norm(guess - truth, axis=1)[moved].mean())
    return float(np.mean(errors)) if errors else 0.0
