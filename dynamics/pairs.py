"""Which bodies may touch within one step, by sweep and prune along the stroke."""

import math
from typing import NamedTuple

from keyplan.core.arrays import Floats, Ints
from keyplan.dynamics.bodies import Bodies
from keyplan.dynamics.compiled import kernel
from keyplan.dynamics.contact import MARGIN, Motion, apart, moving

REAR, X, Y, BOUND, MOVING = range(5)


class Pairs(NamedTuple):
    order: Ints
    """The bodies that can move, from the tool forwards."""
    ranked: Floats
    """A row for each of those, by the column names above."""
    bodies: Ints
    """Rows of the rear body and the front one."""
    discs: Floats
    """For two discs: the distance that they keep, and the front one's share of giving way. Otherwise 0."""


@kernel
def _bound(bodies: Bodies, body: int, extra: float) -> float:
    return float(bodies.bound[body] + (extra if bodies.mobility[body, 1] else 0.0))


@kernel
def _rank(bodies: Bodies, motion: Motion, pairs: Pairs, cos: float, sin: float, extra: float) -> int:
    """Sort by insertion, since one step changes the order little. Gives the place after the last body that moved."""
    order, ranked, pose, end = pairs.order, pairs.ranked, motion.pose, 0
    for k in range(len(order)):
        body = order[k]
        key = pose[body, 0] * cos + pose[body, 1] * sin - _bound(bodies, body, extra)
        while k > 0 and ranked[k - 1, REAR] > key:
            order[k], ranked[k, REAR] = order[k - 1], ranked[k - 1, REAR]
            k -= 1
        order[k], ranked[k, REAR] = body, key
    for k in range(len(order)):
        body = order[k]
        ranked[k, X], ranked[k, Y], ranked[k, BOUND] = pose[body, 0], pose[body, 1], _bound(bodies, body, extra)
        ranked[k, MOVING] = moving(motion, body)
        end = k + 1 if moving(motion, body) else end
    return end


@kernel
def _describe(bodies: Bodies, pairs: Pairs, first: int, end: int) -> int:
    """Drop neighbours along a rope, and work out what discs keep between them. Gives the new count."""
    count, centre, mobility = first, bodies.centre, bodies.mobility
    for p in range(first, end):
        a, b = pairs.bodies[p, 0], pairs.bodies[p, 1]
        if bodies.rope[a] >= 0 and bodies.rope[a] == bodies.rope[b] and abs(a - b) < 3:
            continue
        pairs.bodies[count, 0], pairs.bodies[count, 1], pairs.discs[count, 0] = a, b, 0.0
        if mobility[a, 1] == 0 and mobility[b, 1] == 0:
            seen = math.sqrt((centre[a, 0] - centre[b, 0]) ** 2 + (centre[a, 1] - centre[b, 1]) ** 2)
            pairs.discs[count, 0] = min((bodies.bound[a] + bodies.bound[b]) * bodies.physics[b, 3], seen)
            pairs.discs[count, 1] = mobility[b, 0] / (mobility[b, 0] + bodies.physics[b, 6] * mobility[a, 0])
        count += 1
    return count


@kernel
def find_pairs(bodies: Bodies, motion: Motion, pairs: Pairs, cos: float, sin: float, margin: float) -> int:
    """List the bodies within `margin` of one another, of which one moved in the last step. Gives their number.

    Discs may overlap for a step, so between them the margin is always the least.
    """
    order, ranked, count, end = pairs.order, pairs.ranked, 0, _rank(bodies, motion, pairs, cos, sin, margin - MARGIN)
    for b in order:
        if bodies.rope[b] < 0 and not apart(motion, 0, b, bodies.bound[0] + bodies.bound[b] + margin):
            pairs.bodies[count, 0], pairs.bodies[count, 1], pairs.discs[count, 0] = 0, b, 0.0
            count += 1
    with_tool = count
    for k in range(end):
        x, y, reach, moved = ranked[k, X], ranked[k, Y], ranked[k, BOUND] + MARGIN, ranked[k, MOVING]
        front = ranked[k, REAR] + ranked[k, BOUND] + reach
        for m in range(k + 1, min(len(order), k + 1 + len(pairs.bodies) - count)):
            if ranked[m, REAR] > front:
                break
            near = (ranked[m, X] - x) ** 2 + (ranked[m, Y] - y) ** 2 <= (reach + ranked[m, BOUND]) ** 2
            pairs.bodies[count, 0], pairs.bodies[count, 1] = order[k], order[m]
            count += near & (moved + ranked[m, MOVING] > 0)  # A branch here would be mispredicted half the time.
    return _describe(bodies, pairs, with_tool, count)
