"""What a prohibition adds to a generator that never heard one: guidance on the contacts, and a potential."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial import KDTree
from torch import Tensor

from keyplan.core.arrays import Floats
from keyplan.grasping.hand.checks import COARSE, Rules
from keyplan.grasping.hand.clouds import UNIT_M
from keyplan.grasping.hand.grip import Grasp
from keyplan.grasping.hand.models import Encoded, Models
from keyplan.grasping.hand.sampler import Steering, sample
from keyplan.grasping.hand.tokens import CONTACTS, VALUES, split, unpacked
from keyplan.planners.stopwatch import Progress

GATE_M = 0.012
"""A contact that is predicted this near a forbidden part opens the gate for that part's guidance."""
SCALE_M = 0.006
"""Each such step in a hand's promise multiplies its weight by e."""
_POSITIONS = split(torch.arange(VALUES))[1][:, :3].flatten().numpy()
_OCCUPANCIES = split(torch.arange(VALUES))[1][:, 3].numpy()


def perpendicular(away: Floats, toward: Floats) -> Floats:
    """What is left of each row of `away` once its part along `toward` is taken out."""
    along = (away * toward).sum(axis=1, keepdims=True) / ((toward**2).sum(axis=1, keepdims=True) + 1e-9)
    return np.asarray(away - along * toward)


@dataclass(frozen=True)
class Prompts:
    """Text features: of where to hold, and for each forbidden part its points and the affirmative prompt for it."""

    positive: Tensor
    negative: list[tuple[Floats, Tensor]]


class Steered:
    """The generator on one shape, taken one of its four ways."""

    def __init__(self, models: Models, encoded: Encoded, way: int, prompts: Prompts, rules: Rules) -> None:
        self._models, self._encoded, self._way, self._cloud = models, encoded, way, encoded.clouds[way]
        self._positive, self._rules = prompts.positive, rules
        self._negative = [(KDTree(self._cloud.local(points[:COARSE])), text) for points, text in prompts.negative]
        self.passes = 0
        """How many states have gone through the generator."""

    def draw(self, steering: Steering, rng: Generator, progress: Progress) -> list[Grasp]:
        def velocity(state: Floats, time: float) -> Floats:
            progress("planning")
            return self._guided(state, time, steering.guidance)

        return [unpacked(state, self._cloud) for state in sample(velocity, self._potential, VALUES, steering, rng)]

    def _velocity(self, state: Floats, time: float, texts: list[Tensor]) -> Floats:
        """For each of the texts."""
        self.passes += len(state) * len(texts)
        text = torch.stack(texts).repeat_interleave(len(state), dim=0)
        velocity = self._models.velocity(self._encoded, self._way, np.tile(state, (len(texts), 1)), time, text)
        return velocity.reshape(len(texts), *state.shape)

    def _guided(self, state: Floats, time: float, weight: float) -> Floats:
        """v - w sum over parts of (v_part - v_none), less its part along (v - v_none), on the contacts' positions."""
        velocity: Floats = self._velocity(state, time, [self._positive])[0]
        if not (weight and self._negative):
            return velocity
        ahead = state + (1 - time) * velocity
        contacts, occupied = ahead[:, _POSITIONS].reshape(-1, CONTACTS, 3), ahead[:, _OCCUPANCIES] > 0
        gates = [((tree.query(contacts)[0] < GATE_M / UNIT_M) & occupied).any(axis=1) for tree, _ in self._negative]
        gated, parts = np.flatnonzero(np.any(gates, axis=0)), np.flatnonzero(np.any(gates, axis=1))
        if len(gated):
            texts = [torch.zeros_like(self._positive), *(self._negative[part][1] for part in parts)]
            unprompted, *negatives = self._velocity(state[gated], time, texts)[..., _POSITIONS]
            toward = velocity[np.ix_(gated, _POSITIONS)] - unprompted
            for part, negative in zip(parts, negatives, strict=True):
                away = perpendicular(negative - unprompted, toward) * gates[part][gated, None]
                velocity[np.ix_(gated, _POSITIONS)] -= weight * away
        return velocity

    def _potential(self, states: Floats) -> Floats:
        return np.array([self._rules.promise(unpacked(state, self._cloud)) / SCALE_M for state in states])
