"""The contact sweep: carry the tool along straight strokes through any mix of bodies.

A stroke is a row of start (2), heading in radians, and length. One pass gives the state after every centimetre, so a
search gets all of a stroke's lengths for the price of the longest.
"""

import math

import numpy as np

from keyplan.core.arrays import Floats, Ints
from keyplan.dynamics.bodies import Bodies
from keyplan.dynamics.compiled import compiled, kernel
from keyplan.dynamics.contact import Contacts, Motion, add_contacts, commit, gap, press, press_discs
from keyplan.dynamics.rope import RopeWork, rest_rope, step_rope

STOP = 0.01
"""Metres between the states that a sweep records."""
STEPS_PER_STOP = 4
PASSES = 40
GRAIN_PASSES = 3
DRIFT = 0.15
"""Predictions drift, so a body that has been pushed this many metres keeps twice as far from a fence."""
LOOSE_DRIFT = 3.0
"""Grains spill and ropes swing out of their predicted way, so they count as pushed this many times the stroke."""


@kernel
def _place_tool(bodies: Bodies, motion: Motion, x: float, y: float, heading: float) -> None:
    half = bodies.bound[0] - bodies.radius[0]
    motion.pose[0, 0], motion.pose[0, 1] = x, y
    for i in range(bodies.first[1]):
        motion.vertices[i, 0] = x + (1 - 2 * i) * half * math.sin(heading)
        motion.vertices[i, 1] = y - (1 - 2 * i) * half * math.cos(heading)


@compiled
def _at_rest(bodies: Bodies) -> Motion:
    pose = np.zeros((len(bodies.radius), 3))
    pose[:, :2] = bodies.centre
    return Motion(bodies.core.copy(), pose, np.zeros_like(pose))


@kernel
def _apart(motion: Motion, a: int, b: int, distance: float) -> bool:
    pose = motion.pose
    return bool((pose[a, 0] - pose[b, 0]) ** 2 + (pose[a, 1] - pose[b, 1]) ** 2 > distance * distance)


@compiled
def retreat(bodies: Bodies, strokes: Floats, clearance: float) -> Floats:
    """How far each stroke's start must move back for the tool to land `clearance` from everything; inf past 30 cm."""
    motion, distances = _at_rest(bodies), np.full(len(strokes), np.inf)
    for s in range(len(strokes)):
        x, y, heading, back = strokes[s, 0], strokes[s, 1], strokes[s, 2], 0.0
        while back < 0.3:
            _place_tool(bodies, motion, x - back * math.cos(heading), y - back * math.sin(heading), heading)
            short = 0.0
            for b in range(1, len(bodies.radius)):
                wanted = max(clearance, bodies.keep[b]) + (0.003 if bodies.rope[b] >= 0 else 0.0)
                if not _apart(motion, 0, b, bodies.bound[0] + bodies.bound[b] + wanted):
                    short = max(short, wanted - _landing_gap(bodies, motion, b))
            if short == 0:
                distances[s] = back
                break
            back += max(short, 0.002)
    return distances


@kernel
def _landing_gap(bodies: Bodies, motion: Motion, body: int) -> float:
    """The tool's gap to a body; none where a board lies right across it."""
    v, first, end = motion.vertices, bodies.first[body], bodies.first[body + 1]
    ex, ey = v[bodies.first[1] - 1, 0] - v[0, 0], v[bodies.first[1] - 1, 1] - v[0, 1]
    for i in range(first, end):
        j = i + 1 if i + 1 < end else first
        ax, ay, bx, by = v[i, 0] - v[0, 0], v[i, 1] - v[0, 1], v[j, 0] - v[0, 0], v[j, 1] - v[0, 1]
        straddles = (ex * ay - ey * ax) * (ex * by - ey * bx) < 0
        if straddles and (ax * by - ay * bx) * ((ax - ex) * (by - ey) - (ay - ey) * (bx - ex)) < 0:
            return 0.0
    return gap(bodies, v, 0, body)


@kernel
def _find_pairs(
    bodies: Bodies, motion: Motion, heading: float, order: Ints, rear: Floats, pairs: Ints, reach: Floats
) -> int:
    """List the near bodies of which one moved in the last step, from the tool forwards, by sweep and prune."""
    pose, cos, sin = motion.pose, math.cos(heading), math.sin(heading)
    for k in range(len(order)):
        body = order[k]
        key = pose[body, 0] * cos + pose[body, 1] * sin - bodies.bound[body]
        while k > 0 and rear[k - 1] > key:
            order[k], rear[k] = order[k - 1], rear[k - 1]
            k -= 1
        order[k], rear[k] = body, key
    count, margin = 0, 1.2 * STOP / STEPS_PER_STOP
    for k in range(len(order)):
        b = order[k]
        if bodies.rope[b] < 0 and not _apart(motion, 0, b, bodies.bound[0] + bodies.bound[b] + margin):
            pairs[count, 0], pairs[count, 1], reach[count] = 0, b, 0.0
            count += 1
    for k in range(len(order)):
        a = order[k]
        a_moved, front = _any_moved(motion, a, a + 1), rear[k] + 2 * bodies.bound[a] + margin
        for m in range(k + 1, len(order)):
            if rear[m] > front:
                break
            b = order[m]
            if not (a_moved or _any_moved(motion, b, b + 1)) or _apart(
                motion, a, b, bodies.bound[a] + bodies.bound[b] + margin
            ):
                continue
            if count == len(pairs) or (bodies.rope[a] >= 0 and bodies.rope[a] == bodies.rope[b] and abs(a - b) < 3):
                continue
            pairs[count, 0], pairs[count, 1], reach[count] = a, b, 0.0
            if bodies.mobility[a, 1] == 0 and bodies.mobility[b, 1] == 0:
                seen = (bodies.centre[a, 0] - bodies.centre[b, 0]) ** 2 + (
                    bodies.centre[a, 1] - bodies.centre[b, 1]
                ) ** 2
                reach[count] = min((bodies.bound[a] + bodies.bound[b]) * bodies.physics[b, 3], math.sqrt(seen))
            count += 1
    return count


@kernel
def _trespass(bodies: Bodies, motion: Motion, fences: Ints, limits: Floats, gone: float) -> bool:
    """Whether the tool or a moving body is too near a fence, or past `limits`: (low x, low y, high x, high y).

    A body that began too near, or outside, may stay so but not get worse.
    """
    pose, centre = motion.pose, bodies.centre
    for b in range(len(pose)):
        if not _any_moved(motion, b, b + 1):
            continue
        for i in range(bodies.first[b], bodies.first[b + 1] if b else 0):
            for axis in range(2):
                at, began = motion.vertices[i, axis], bodies.core[i, axis]
                low, high = limits[axis] + bodies.radius[b], limits[axis + 2] - bodies.radius[b]
                if at < min(low, began - 0.002) or at > max(high, began + 0.002):
                    return True
        travel = math.sqrt((pose[b, 0] - centre[b, 0]) ** 2 + (pose[b, 1] - centre[b, 1]) ** 2) if b else 0.0
        if b and bodies.mobility[b, 1] == 0:
            travel = LOOSE_DRIFT * gone
        for fence in fences:
            wanted = bodies.keep[fence] * (1 + travel / DRIFT)
            if _apart(motion, b, fence, bodies.bound[b] + bodies.bound[fence] + wanted):
                continue
            now = gap(bodies, motion.vertices, b, fence)
            if now < wanted and (b == 0 or now < gap(bodies, bodies.core, b, fence) - 2e-4):
                return True
    return False


@kernel
def _record(bodies: Bodies, motion: Motion, state: Floats) -> None:
    offset, pose = bodies.first[1], motion.pose
    for b in range(1, len(pose)):
        cos, sin = (math.cos(pose[b, 2]), math.sin(pose[b, 2])) if pose[b, 2] else (1.0, 0.0)
        for i in range(bodies.first[b] - offset, min(bodies.first[b + 1] - offset, len(state))):
            rx, ry = bodies.points[i, 0] - bodies.centre[b, 0], bodies.points[i, 1] - bodies.centre[b, 1]
            state[i, 0], state[i, 1] = pose[b, 0] + cos * rx - sin * ry, pose[b, 1] + sin * rx + cos * ry


@compiled
def sweep(bodies: Bodies, strokes: Floats, limits: Floats, every_stop: bool) -> tuple[Floats, Ints, Floats]:
    """States (M, P, 2), each with its stroke's index and the length gone. A trespass ends a stroke early.

    With `every_stop`, a state for each centimetre in which something moved; otherwise one for each whole stroke.
    """
    count, stops = len(bodies.radius), np.maximum(np.ceil(strokes[:, 3] / STOP - 1e-6), 1).astype(np.int64)
    room = stops.sum() if every_stop else len(strokes)
    states, owners, lengths = np.empty((room, len(bodies.points), 2)), np.empty(room, np.int64), np.empty(room)
    pairs, reach, rear = np.empty((24 * count, 2), np.int64), np.empty(24 * count), np.empty(count)
    work = RopeWork(
        np.zeros((count, 6)), np.empty((2 * count + 6, 6)), np.empty(2 * count + 6), np.empty((3 * count, 5))
    )
    contacts = Contacts(np.empty((8 * len(bodies.core), 2), np.int64), np.empty((8 * len(bodies.core), 12)))
    fences, free = np.flatnonzero(bodies.keep > 0), np.flatnonzero(bodies.keep <= 0)[1:]
    cuts = np.append(np.flatnonzero(bodies.rope[1:] != bodies.rope[:-1]) + 1, count)
    ropes = [(cuts[i], cuts[i + 1]) for i in range(len(cuts) - 1) if bodies.rope[cuts[i]] >= 0]
    rows = 0
    for s in range(len(strokes)):
        motion, heading, step = _at_rest(bodies), strokes[s, 2], strokes[s, 3] / (stops[s] * STEPS_PER_STOP) + 1e-12
        _place_tool(bodies, motion, strokes[s, 0], strokes[s, 1], heading)
        for first, end in ropes:
            rest_rope(bodies, work, first, end)
        order, moved = free.copy(), False
        for tick in range(1, stops[s] * STEPS_PER_STOP + 1):
            near = _find_pairs(bodies, motion, heading, order, rear, pairs, reach)
            _advance(bodies, motion, step * math.cos(heading), step * math.sin(heading), pairs[:near], reach, contacts)
            for first, end in ropes:
                if bodies.keep[first] <= 0:
                    step_rope(bodies, motion, work, first, end, _any_moved(motion, first, end))
            moved = moved or _any_moved(motion, 1, count)
            if _trespass(bodies, motion, fences, limits, tick * step):
                break
            if tick % STEPS_PER_STOP == 0 and (moved if every_stop else tick == stops[s] * STEPS_PER_STOP):
                _record(bodies, motion, states[rows])
                owners[rows], lengths[rows], moved = s, tick * step, False
                rows += 1
    return states[:rows], owners[:rows], lengths[:rows]


@kernel
def _any_moved(motion: Motion, first: int, end: int) -> bool:
    for body in range(first, end):  # noqa: SIM110 (numba compiles no generator)
        if motion.delta[body, 0] != 0 or motion.delta[body, 1] != 0:
            return True
    return False


@kernel
def _advance(
    bodies: Bodies, motion: Motion, dx: float, dy: float, pairs: Ints, reach: Floats, contacts: Contacts
) -> None:
    """Move the tool one step, and all that it pushes. Contacts between grains, which are many, get few passes."""
    delta, count, discs = motion.delta, 0, 0
    for body in range(len(delta)):
        delta[body, 0] = delta[body, 1] = delta[body, 2] = 0.0
    delta[0, 0], delta[0, 1] = dx, dy
    commit(bodies, motion, 0)
    for p in range(len(pairs)):
        a, b = pairs[p, 0], pairs[p, 1]
        a_is_disc, b_is_disc = bodies.first[a + 1] - bodies.first[a] == 1, bodies.first[b + 1] - bodies.first[b] == 1
        discs += reach[p] > 0
        if reach[p] == 0 and (b_is_disc or not a_is_disc):
            count = add_contacts(bodies, motion, b, a, contacts, count)
        if reach[p] == 0 and not b_is_disc:
            count = add_contacts(bodies, motion, a, b, contacts, count)
    for done in range(PASSES):
        corrected = 0.0
        for c in range(count):
            corrected = max(corrected, press(bodies, delta, contacts, c))
        if discs and done < GRAIN_PASSES:
            for p in range(len(pairs)):
                if reach[p] > 0:
                    press_discs(bodies, motion, pairs[p, 0], pairs[p, 1], reach[p])
        elif corrected < 1e-5:
            break
    for body in range(1, len(delta)):
        if _any_moved(motion, body, body + 1):
            commit(bodies, motion, body)
