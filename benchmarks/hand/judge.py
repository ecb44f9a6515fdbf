"""Scores a hand against the true parts, and shakes it again on points that the planner never had."""

from typing import NamedTuple

from keyplan.core.arrays import Floats, Mask
from keyplan.grasping.hand.distances import CONTACT_M, gap
from keyplan.grasping.hand.grip import PULLS, Grasp, Grip
from keyplan.grasping.hand.model import load_hand

DEEPEST_M = 0.003
"""A hand that lies deeper than this in the thing is not stable, whatever the shaking shows."""


class Verdict(NamedTuple):
    """The default is a refusal's: no violation, and no success."""

    violation: bool = False
    csr: bool = False
    tsr_one: bool = False
    tsr_all: bool = False
    refused: bool = True


class Judge:
    def __init__(self, points: Floats) -> None:
        self._points, self._grip = points, Grip(points[len(points) // 2 :])

    def __call__(self, grasp: Grasp | None, wanted: Mask, forbidden: Mask) -> Verdict:
        """A touch of the forbidden part counts as the hand is given, or after any pull that it withstands."""
        if grasp is None:
            return Verdict()
        hand, off = load_hand(), self._points[forbidden]
        after = self._grip.shake(grasp) if gap(hand.links(*grasp), self._points) > -DEEPEST_M else []
        clean = all(gap(hand.links(*one), off) >= CONTACT_M for one in (grasp, *after))
        hit = gap(hand.links(*grasp), self._points[wanted]) < CONTACT_M
        return Verdict(not clean, clean and hit, clean and bool(after), clean and len(after) == PULLS, refused=False)
