"""Finds good grasps by trial in MuJoCo, with no network: for the corpus and the benchmark's cases."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from keyplan.core.arrays import Floats, Mask
from keyplan.grasping.hand.grip import PULLS, Grasp, Grip
from keyplan.grasping.hand.placing import MANNERS, scripted_grasp
from keyplan.grasping.hand.touch import Touch, touch

ON_PART = 0.6
"""The share of its contacts that a grasp by a part has on it."""
FEWEST_PULLS = 2
TRIAL_POINTS = 5000


class Found(NamedTuple):
    grasp: Grasp
    touch: Touch
    holds: int


def grasps_by(grip: Grip, points: Floats, part: Mask, wanted: int, tries: int, rng: Generator) -> list[Found]:
    """Up to `wanted` grasps that withstand all six pulls; failing those, the best that withstand some.

    Manners are chosen by Thompson sampling. While stable grasps are scarce, the best so far is nudged as well.
    """
    points, part = points[:TRIAL_POINTS], part[:TRIAL_POINTS]
    manners = list(MANNERS)
    wins = np.array([1.5 if name == ("wrap" if grip.table is None else "pick") else 0.5 for name in manners])
    losses = np.ones(len(manners))
    stable: list[Found] = []
    weak: list[Found] = []
    for trial in range(tries):
        grasp: Grasp | None
        if trial > tries // 4 and trial % 2 and (stable or weak):
            parent = stable[rng.integers(len(stable))] if stable else max(weak[::-1], key=lambda found: found.holds)
            manner, grasp = None, grip.close_again(parent.grasp.nudged(rng))
        else:
            manner = int(rng.beta(wins, losses).argmax())
            grasp = scripted_grasp(grip, points[: TRIAL_POINTS // 2], points[part], manners[manner], rng)
        touched = grasp and touch(grasp, points, grip.table)
        holds = 0
        if grasp and touched and part[touched.points].mean() >= ON_PART:
            holds = len(grip.shake(grasp, spare=0 if stable else PULLS))
            if holds:
                (stable if holds == PULLS else weak).append(Found(grasp, touched, holds))
        if manner is not None:
            wins[manner] += holds / PULLS
            losses[manner] += 1 - holds / PULLS
        if len(stable) == wanted:
            break
    return (
        stable or sorted((found for found in weak if found.holds >= FEWEST_PULLS), key=lambda found: -found.holds)[:3]
    )
