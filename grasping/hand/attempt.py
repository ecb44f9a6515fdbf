"""One wish on one shape, with all that is needed to draw and check hands for it. The shape lies about the origin."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from keyplan.core.arrays import Floats, Ints
from keyplan.grasping.hand.checks import Checked, Rules, best_of, obedient
from keyplan.grasping.hand.grip import PULLS, Grip
from keyplan.grasping.hand.grounding import Regions, kept_off
from keyplan.grasping.hand.mending import mended
from keyplan.grasping.hand.models import Encoded, Models
from keyplan.grasping.hand.sampler import Steering
from keyplan.grasping.hand.shape import Shape
from keyplan.grasping.hand.steering import Prompts, Steered
from keyplan.grasping.hand.wish import Wish
from keyplan.planners.stopwatch import Progress

MARGIN_M = 0.007
"""Kept from every forbidden point, besides the spacing of the points."""
ROUNDS = 3


class Choice(NamedTuple):
    checked: Checked
    part: str | None


class Attempt:
    """`regions` cover `solid`: the shape's points and its hidden ones, in no particular order."""

    def __init__(
        self, models: Models, encoded: Encoded, shape: Shape, solid: Floats, regions: Regions, wish: Wish, grip: Grip
    ) -> None:
        self._models, self._encoded, self._kind, self.grip = models, encoded, wish.kind, grip
        spacing = KDTree(solid, balanced_tree=False).query(solid[:200], 2)[0][:, 1].mean()
        self.margin = max(MARGIN_M, wish.margin) + float(spacing)
        off = kept_off(regions, solid)
        forbidden = off[regions.all_forbidden]
        self.rules = {
            part: Rules(solid, wanted, forbidden, self.margin, shape.others, shape.table)
            for part, wanted in regions.wanted.items()
        }
        self._negative = [(off[mask], models.texts.prompt(wish.kind, part)) for part, mask in regions.forbidden.items()]

    def steered(self, part: str | None, way: int) -> Steered:
        prompts = Prompts(self._models.texts.prompt(self._kind, part), self._negative)
        return Steered(self._models, self._encoded, way, prompts, self.rules[part])

    def choose(self, rng: Generator, progress: Progress) -> Choice | None:
        """Draws round after round until a hand withstands every pull. A round that has none is mended."""
        best: Choice | None = None
        for number in range(ROUNDS):
            part = list(self.rules)[number % len(self.rules)]
            drawn = self.steered(part, number % len(self._encoded.clouds)).draw(Steering(), rng, progress)
            closed = [self.grip.close_again(grasp) for grasp in drawn]
            found = best_of(obedient(closed, self.rules[part]), self.grip, self.rules[part])
            if found is None or found.holds < PULLS:
                found = mended(closed, found, self.grip, self.rules[part], rng)
            if found and (best is None or found.holds > best.checked.holds):
                best = Choice(found, part)
                if found.holds == PULLS:
                    break
        return best


def mixed(shape: Shape) -> tuple[Floats, Ints]:
    """All of a shape's own points in a random order, and where each came from."""
    order = np.random.default_rng(0).permutation(len(shape.points) + len(shape.hidden))
    return np.concatenate([shape.points, shape.hidden])[order], order
