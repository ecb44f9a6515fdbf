"""The final check: close each drawn hand in MuJoCo, and keep it only if it obeys, before and after it is shaken."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from keyplan.core.arrays import Floats, Mask
from keyplan.grasping.hand.distances import CONTACT_M, gap, nearest
from keyplan.grasping.hand.grip import PULLS, Grasp, Grip
from keyplan.grasping.hand.model import WRIST, load_hand
from keyplan.grasping.hand.touch import Touch, touch

ON_WANTED = 0.5
"""The least share of its contacts that a hand has on the wanted part."""
AMPLE_M, SPARE_M = 0.025, 0.01
"""How much clearance beyond the margin adds to a hand's merit, and to its promise."""
COARSE = 1500
"""Points enough for a rough distance."""


@dataclass(frozen=True)
class Rules:
    """`wanted` marks some of the thing's `points`. A hand keeps `margin` from `forbidden`, and touches no `others`."""

    points: Floats
    wanted: Mask
    forbidden: Floats
    margin: float
    others: Floats
    table: Floats | None

    @functools.cached_property
    def wanted_points(self) -> Floats:
        return self.points[self.wanted]

    def clearance(self, grasp: Grasp) -> float:
        return gap(load_hand().links(*grasp), self.forbidden)

    def promise(self, grasp: Grasp) -> float:
        """Metres: its clearance beyond the margin, less how far its four nearest links are from the wanted part."""
        links = load_hand().links(*grasp)
        clearance = min(gap(links, self.forbidden[:COARSE]) - self.margin, gap(links, self.others), SPARE_M)
        return float(clearance - np.sort(np.maximum(nearest(links, self.wanted_points[:COARSE])[0], 0))[:4].mean())

    def keeps_off(self, grasp: Grasp) -> bool:
        return min(self.clearance(grasp), gap(WRIST.moved(grasp.pose), self.forbidden)) >= self.margin


class Checked(NamedTuple):
    grasp: Grasp
    touch: Touch
    merit: float
    holds: int = 0


def obedient(closed: list[Grasp], rules: Rules) -> list[Checked]:
    return [checked for grasp in closed if (checked := _checked(grasp, rules))]


def _checked(grasp: Grasp, rules: Rules) -> Checked | None:
    """Its merit grows with its clearance, and with its contacts on the wanted part."""
    if not rules.keeps_off(grasp) or not (touched := touch(grasp, rules.points, rules.table)):
        return None
    on_wanted = rules.wanted[touched.points]
    neighbours = min(gap(solids, rules.others) for solids in (load_hand().links(*grasp), WRIST.moved(grasp.pose)))
    if on_wanted.mean() < ON_WANTED or neighbours < CONTACT_M:
        return None
    spare = min(rules.clearance(grasp) - rules.margin, AMPLE_M) / AMPLE_M
    return Checked(grasp, touched, float(spare + on_wanted.mean() + np.minimum(on_wanted.sum(), 10) / 10))


def best_of(candidates: list[Checked], grip: Grip, rules: Rules, best: Checked | None = None) -> Checked | None:
    """The one that withstands most pulls and then has most merit, of those that still keep off afterwards.

    It must withstand more than the `best` so far.
    """
    for candidate in sorted(candidates, key=lambda checked: -checked.merit):
        after = grip.shake(candidate.grasp, spare=PULLS - 1 - best.holds if best else PULLS)
        if after and all(map(rules.keeps_off, after)) and (best is None or len(after) > best.holds):
            best = candidate._replace(holds=len(after))
            if best.holds == PULLS:
                break
    return best
