"""Where a posed hand touches a thing, and whether it could be there at all."""

from typing import NamedTuple

import numpy as np

from keyplan.core.arrays import Floats, Ints
from keyplan.grasping.hand.distances import CONTACT_M, gap, height, nearest
from keyplan.grasping.hand.grip import Grasp
from keyplan.grasping.hand.model import WRIST, load_hand

PENETRATION_M = 0.002


class Touch(NamedTuple):
    """The links that touch, and for each the index of the nearest point."""

    links: Ints
    points: Ints


def touch(grasp: Grasp, points: Floats, table: Floats | None) -> Touch | None:
    """None where the hand or its wrist lies in the thing or the table, or fewer than two links touch."""
    links, wrist = load_hand().links(*grasp), WRIST.moved(grasp.pose)
    if min(height(links, table), height(wrist, table)) <= 0:
        return None
    distances, closest = nearest(links, points)
    touching = np.flatnonzero(distances < CONTACT_M)
    if len(touching) < 2 or distances.min() < -PENETRATION_M or gap(wrist, points) < 0:
        return None
    return Touch(touching, closest[touching])
