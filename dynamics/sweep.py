"""The contact sweep: carry the tool along a straight stroke through any mix of bodies.

A stroke is a row of start (2), heading in radians, and length. One whose length is NaN cannot be made.
"""

import math
from typing import NamedTuple

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.dynamics.bodies import Bodies, under
from keyplan.dynamics.clearance import land, place_tool, trespass
from keyplan.dynamics.compiled import entry, kernel
from keyplan.dynamics.contact import MARGIN, Contacts, Motion, add_contacts, commit, moving, press, press_discs
from keyplan.dynamics.device import Device
from keyplan.dynamics.pairs import Pairs, find_pairs
from keyplan.dynamics.rope import RopeWork, rest_rope, step_rope

STEP = 0.0025
"""The longest step, in metres, of a prediction. A search screens strokes with longer ones."""
PASSES = 40
GRAIN_PASSES = 3


class Work(NamedTuple):
    """A sweep's working memory. Each array has a row for each worker, until `own` picks one."""

    motion: Motion
    pairs: Pairs
    contacts: Contacts
    rope: RopeWork


def work_for(bodies: Bodies, device: Device, workers: int) -> Work:
    def floats(*shape: int) -> Floats:
        made: Floats = device.empty((workers, *shape))
        return made

    count, vertices = len(bodies.radius), len(bodies.core)
    free, nodes = count - 1 - len(bodies.fences), count if len(bodies.ropes) else 1
    order, pairs, touching = (
        device.empty((workers, *shape), np.int64) for shape in ((free,), (24 * count, 2), (8 * vertices, 2))
    )
    return Work(
        Motion(floats(vertices, 2), floats(count, 3), floats(count, 3)),
        Pairs(order, floats(free, 5), pairs, floats(24 * count, 2)),
        Contacts(touching, floats(8 * vertices, 12)),
        RopeWork(floats(nodes, 6), floats(2 * nodes + 6, 6), floats(2 * nodes + 6), floats(3 * nodes, 5)),
    )


@kernel
def own(work: Work, worker: int) -> Work:
    motion, pairs, contacts, rope = work
    return Work(
        Motion(motion.vertices[worker], motion.pose[worker], motion.delta[worker]),
        Pairs(pairs.order[worker], pairs.ranked[worker], pairs.bodies[worker], pairs.discs[worker]),
        Contacts(contacts.bodies[worker], contacts.rows[worker]),
        RopeWork(rope.nodes[worker], rope.band[worker], rope.move[worker], rope.contacts[worker]),
    )


@kernel
def rest(bodies: Bodies, work: Work) -> None:
    """Put every body where it was seen."""
    (vertices, pose, delta), free = work.motion, 0
    for i in range(len(vertices)):
        vertices[i, 0], vertices[i, 1] = bodies.core[i, 0], bodies.core[i, 1]
    for b in range(len(pose)):
        pose[b, 0], pose[b, 1], pose[b, 2] = bodies.centre[b, 0], bodies.centre[b, 1], 0.0
        delta[b, 0] = delta[b, 1] = delta[b, 2] = 0.0
        if b and bodies.keep[b] <= 0:
            work.pairs.order[free] = b
            free += 1
    for r in range(len(bodies.ropes)):
        rest_rope(bodies, work.rope, bodies.ropes[r, 0], bodies.ropes[r, 1])


@kernel
def begin(bodies: Bodies, work: Work, stroke: Floats, longest_step: float) -> tuple[int, float, float, float]:
    """Put the tool at a stroke's start. Gives the number of steps, their length, and the heading's cos and sin."""
    cos, sin = math.cos(stroke[2]), math.sin(stroke[2])
    steps = 4 * max(math.ceil(stroke[3] / longest_step / 4 - 1e-6), 1)
    x, y = stroke[0] + bodies.face * cos, stroke[1] + bodies.face * sin
    place_tool(bodies, work.motion, x, y, cos, sin, bodies.bound[0] - bodies.radius[0])
    return int(steps), stroke[3] / steps + 1e-12, cos, sin


@kernel
def _list_contacts(bodies: Bodies, work: Work, near: int, margin: float) -> tuple[int, int]:
    """The number of contacts, and of pairs of discs, which need none."""
    first, count, discs = bodies.first, 0, 0
    for p in range(near):
        if work.pairs.discs[p, 0] > 0:
            discs += 1
            continue
        a, b = work.pairs.bodies[p, 0], work.pairs.bodies[p, 1]
        a_is_disc, b_is_disc = first[a + 1] - first[a] == 1, first[b + 1] - first[b] == 1
        for one, other, wanted in ((b, a, b_is_disc or not a_is_disc), (a, b, not b_is_disc)):
            if wanted:
                count = add_contacts(bodies, work.motion, one, other, margin, work.contacts, count)
    return count, discs


@kernel
def _resolve(bodies: Bodies, work: Work, near: int, count: int, discs: int, coarse: bool) -> None:
    """Contacts between grains, which are many, get few passes; or one, in which no grain gives way backwards."""
    motion, pairs = work.motion, work.pairs
    for done in range(PASSES):
        corrected = 0.0
        for c in range(count):
            corrected = max(corrected, press(bodies, motion.delta, work.contacts, c))
        if discs and done < (1 if coarse else GRAIN_PASSES):
            for p in range(near):
                if pairs.discs[p, 0] > 0:
                    rear, front = pairs.bodies[p, 0], pairs.bodies[p, 1]
                    press_discs(bodies, motion, rear, front, pairs.discs[p, 0], 1.0 if coarse else pairs.discs[p, 1])
        elif corrected < 1e-5:
            break


@kernel
def advance(bodies: Bodies, work: Work, step: float, cos: float, sin: float) -> bool:
    """Move the tool one step, and all that it pushes; say whether that was anything.

    Contacts are found with the tool one fine step on at most, so that a long step cannot carry it through a body.
    """
    motion, delta, lead, margin = work.motion, work.motion.delta, min(step, STEP), max(MARGIN, 1.2 * step)
    near = find_pairs(bodies, motion, work.pairs, cos, sin, margin)
    for body in range(len(delta)):
        delta[body, 0] = delta[body, 1] = delta[body, 2] = 0.0
    delta[0, 0], delta[0, 1] = lead * cos, lead * sin
    commit(bodies, motion, 0)
    count, discs = _list_contacts(bodies, work, near, margin)
    delta[0, 0], delta[0, 1] = (step - lead) * cos, (step - lead) * sin
    commit(bodies, motion, 0)
    delta[0, 0], delta[0, 1] = step * cos, step * sin
    _resolve(bodies, work, near, count, discs, step > 1.01 * STEP)
    for body in range(1, len(delta)):
        if moving(motion, body):
            commit(bodies, motion, body)
    for r in range(len(bodies.ropes)):
        step_rope(bodies, motion, work.rope, bodies.ropes[r, 0], bodies.ropes[r, 1])
    moved = False
    for body in range(1, len(delta)):
        moved |= moving(motion, body)
    return moved


@kernel
def record(bodies: Bodies, motion: Motion, state: Floats) -> None:
    offset, pose = bodies.first[1], motion.pose
    for b in range(1, len(pose)):
        cos, sin = (math.cos(pose[b, 2]), math.sin(pose[b, 2])) if pose[b, 2] else (1.0, 0.0)
        for i in range(bodies.first[b] - offset, min(bodies.first[b + 1] - offset, len(bodies.points))):
            rx, ry = bodies.points[i, 0] - bodies.centre[b, 0], bodies.points[i, 1] - bodies.centre[b, 1]
            state[i, 0], state[i, 1] = pose[b, 0] + cos * rx - sin * ry, pose[b, 1] + sin * rx + cos * ry


@entry
def land_all(worker: int, workers: int, bodies: Bodies, works: Work, strokes: Floats, clearance: float) -> None:
    one, work = under(bodies, 0), own(works, worker)
    rest(one, work)
    for s in range(worker, len(strokes), workers):
        land(one, work.motion, strokes[s], clearance)


@entry
def sweep_all(
    worker: int, workers: int, bodies: Bodies, works: Work, strokes: Floats, first: int, each: int, states: Floats
) -> None:
    """The state after each whole stroke, or NaN. Runs of `each` strokes take the conditions from `first` on in turn."""
    work = own(works, worker)
    for s in range(worker, len(strokes), workers):
        one, allowed = under(bodies, first + s // each), strokes[s, 3] >= 0
        if allowed:
            rest(one, work)
            steps, step, cos, sin = begin(one, work, strokes[s], STEP)
            for done in range(1, steps + 1):
                advance(one, work, step, cos, sin)
                if trespass(one, work.motion, done * step):
                    allowed = False
                    break
            record(one, work.motion, states[s])
        for i in range(0 if allowed else states.shape[1]):
            states[s, i, 0] = states[s, i, 1] = math.nan
