"""Local search round closed hands that nearly obey, or that obey and slip."""

from itertools import cycle, islice

import numpy as np
from numpy.random import Generator

from keyplan.grasping.hand.checks import COARSE, Checked, Rules, best_of, obedient
from keyplan.grasping.hand.distances import nearest
from keyplan.grasping.hand.grip import CLOSING, FINGER_OF_JOINT, FINGER_OF_LINK, PULLS, Grasp, Grip
from keyplan.grasping.hand.model import load_hand
from keyplan.grasping.hand.placing import MANNERS, scripted_grasp

SCRIPTED, GENERATIONS, CHILDREN, PARENTS = 24, 4, 8, 3
LIFT_RAD, LIFTS = 0.25, 6


def mended(closed: list[Grasp], best: Checked | None, grip: Grip, rules: Rules, rng: Generator) -> Checked | None:
    """Adds scripted hands to the drawn ones. Then nudges the best, or until there is one those nearest to obeying."""
    manners = islice(cycle(MANNERS), SCRIPTED)
    scripted = [
        scripted_grasp(grip, rules.points[:COARSE], rules.wanted_points[:COARSE], name, rng) for name in manners
    ]
    fresh = [*(grasp for grasp in closed if not rules.keeps_off(grasp)), *filter(None, scripted)]
    parents = [grasp for grasp in closed if rules.keeps_off(grasp)]
    for generation in range(GENERATIONS + 1):
        if generation:
            parents = [best.grasp] if best else sorted(parents + fresh, key=rules.promise)[-PARENTS:]
            fresh = [grip.close_again(parent.nudged(rng)) for parent in islice(cycle(parents), CHILDREN)]
        best = best_of(obedient([_lifted(grasp, rules) for grasp in fresh], rules), grip, rules, best)
        if best and best.holds == PULLS:
            break
    return best


def _lifted(grasp: Grasp, rules: Rules) -> Grasp:
    """With every finger that is too near a forbidden part opened until it is not, as far as that helps."""
    hand = load_hand()
    for _ in range(LIFTS):
        near = FINGER_OF_LINK[nearest(hand.links(*grasp), rules.forbidden)[0] < rules.margin + 0.002]
        lifting = np.isin(FINGER_OF_JOINT, near)
        if not lifting.any():
            break
        grasp = grasp._replace(joints=np.clip(grasp.joints - LIFT_RAD * CLOSING * lifting, *hand.limits.T))
    return grasp
