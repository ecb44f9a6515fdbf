"""One step of a rope under the tool: a Gauss-Newton step on its energy, by a banded Cholesky solve.

    E = sum |dx| + k_stretch/2 sum (length - rest)^2 + k_bend/2 sum (angle - rest)^2 + contact

Forces are in units of the table's friction on one node. That friction, |dx|, is taken as dx^2 / (2 |last dx|).
"""

import math
from typing import NamedTuple

from keyplan.core.arrays import Floats
from keyplan.dynamics.bodies import Bodies
from keyplan.dynamics.compiled import kernel
from keyplan.dynamics.contact import Motion, commit, moving, nearest

STRETCH = 2e5
CONTACT = 2e5
KINK = 0.3
SHARPEST = 0.8
"""Beyond this many radians at one node, even a limp rope resists, with the stiffness KINK."""
CREEP = 0.06
"""A node at rest counts as moving at this share of the tool's speed."""
REST_LENGTH, REST_ANGLE, SPEED, TENSION, PRESSURE, SLIP = range(6)


class RopeWork(NamedTuple):
    nodes: Floats
    """(B, 6), by the column names above. A rope's first node holds its PRESSURE on the tool and its SLIP along it."""
    band: Floats
    """(2N + 6, 6): band[i, k] is the Hessian's entry (i + k, i)."""
    move: Floats
    contacts: Floats
    """Rows of node, share of the next node, normal (2) and depth."""


@kernel
def _angle(pose: Floats, i: int) -> float:
    ax, ay = pose[i, 0] - pose[i - 1, 0], pose[i, 1] - pose[i - 1, 1]
    bx, by = pose[i + 1, 0] - pose[i, 0], pose[i + 1, 1] - pose[i, 1]
    return math.atan2(ax * by - ay * bx, ax * bx + ay * by)


@kernel
def rest_rope(bodies: Bodies, work: RopeWork, first: int, end: int) -> None:
    centre, nodes = bodies.centre, work.nodes
    for i in range(first, end):
        if i + 1 < end:
            nodes[i, REST_LENGTH] = math.hypot(centre[i + 1, 0] - centre[i, 0], centre[i + 1, 1] - centre[i, 1]) + 1e-9
            nodes[i, REST_ANGLE] = bodies.physics[i, 5] * _angle(centre, i) if i > first else 0.0
        nodes[i, SPEED], nodes[i, TENSION], nodes[i, PRESSURE], nodes[i, SLIP] = 0.3, 0.0, 1.0, 0.3


@kernel
def _add(work: RopeWork, node: int, row: tuple[float, ...], weight: float, wanted: float) -> None:
    """Add the term weight/2 (row . move - wanted)^2, where `row` spans the coordinates from `node` on."""
    for i in range(len(row)):
        scaled = weight * row[i]
        work.move[2 * node + i] += scaled * wanted
        for j in range(i, len(row)):
            work.band[2 * node + i, j - i] += scaled * row[j]


@kernel
def _solve(work: RopeWork, size: int) -> None:
    band, move = work.band, work.move
    for i in range(size):
        band[i, 0] = 1 / band[i, 0]
        for k in range(1, 6):
            factor = band[i, k] * band[i, 0]
            move[i + k] -= factor * move[i]
            for j in range(k, 6):
                band[i + k, j - k] -= factor * band[i, j]
    for i in range(size - 1, -1, -1):
        rest = move[i]
        for k in range(1, 6):
            rest -= band[i, k] * move[i + k]
        move[i] = rest * band[i, 0]


@kernel
def _find_contacts(bodies: Bodies, motion: Motion, work: RopeWork, first: int, end: int) -> int:
    """The nodes that lie in the tool, and the links into which an end of the tool has run."""
    vertices, pose = motion.vertices, motion.pose
    reach, count = bodies.radius[0] + bodies.radius[first], 0
    near = (bodies.bound[0] + reach + work.nodes[first, REST_LENGTH]) ** 2
    for i in range(first, end):
        if (pose[i, 0] - pose[0, 0]) ** 2 + (pose[i, 1] - pose[0, 1]) ** 2 > near:
            continue
        for tip in range(-1, bodies.first[1] if i + 1 < end else 0):
            share = 0.0
            if tip < 0:
                distance, nx, ny = nearest(vertices, 0, bodies.first[1], pose[i, 0], pose[i, 1])
            else:
                ex, ey = pose[i + 1, 0] - pose[i, 0], pose[i + 1, 1] - pose[i, 1]
                px, py = pose[i, 0] - vertices[tip, 0], pose[i, 1] - vertices[tip, 1]
                share = -(px * ex + py * ey) / (ex * ex + ey * ey + 1e-18)
                distance = math.hypot(px + share * ex, py + share * ey) + 1e-12
                nx, ny = (px + share * ex) / distance, (py + share * ey) / distance
            if distance < reach and 0 <= share < 1:
                for column, value in enumerate((float(i - first), share, nx, ny, reach - distance)):
                    work.contacts[count, column] = value
                count += 1
    return count


@kernel
def _add_rope(bodies: Bodies, motion: Motion, work: RopeWork, first: int, end: int, step: float) -> None:
    nodes, pose = work.nodes, motion.pose
    for i in range(2 * (end - first) + 6):
        work.move[i] = 0.0
        for k in range(6):
            work.band[i, k] = 0.0
    bend = bodies.physics[first, 4] ** 3 / nodes[first, REST_LENGTH] ** 2
    ax = ay = 0.0
    for i in range(first, end):
        node = i - first
        for axis in range(2):
            work.band[2 * node + axis, 0] += 1 / (step * max(nodes[i, SPEED], CREEP))
        dx, dy = motion.delta[i, 0] / step, motion.delta[i, 1] / step
        if dx != 0 or dy != 0:  # Another body has just pushed this node, which must not go back into it.
            _add(work, node, (dx, dy, 0.0, 0.0), CONTACT / 10, 0.0)
        if i + 1 == end:
            break
        ex, ey = pose[i + 1, 0] - pose[i, 0], pose[i + 1, 1] - pose[i, 1]
        length = math.sqrt(ex * ex + ey * ey) + 1e-9
        ex, ey = ex / length, ey / length
        _add(work, node, (-ex, -ey, ex, ey), STRETCH, nodes[i, REST_LENGTH] - length)
        bx, by = -ey / length, ex / length
        _add(work, node, (-bx, -by, bx, by), nodes[i, TENSION] * length, 0.0)
        if i > first:
            row, angle = (ax, ay, -ax - bx, -ay - by, bx, by), _angle(pose, i)
            _add(work, node - 1, row, bend, nodes[i, REST_ANGLE] - angle)
            if abs(angle) > SHARPEST:
                _add(work, node - 1, row, KINK, math.copysign(SHARPEST, angle) - angle)
        ax, ay = bx, by


@kernel
def step_rope(bodies: Bodies, motion: Motion, work: RopeWork, first: int, end: int) -> None:
    """Move the nodes `first:end`, if the tool touches them or another body has moved one."""
    count, disturbed = _find_contacts(bodies, motion, work, first, end), False
    for i in range(first, end):
        disturbed |= moving(motion, i)
    if count == 0 and not disturbed:
        return
    nodes, move, pose, contacts = work.nodes, work.move, motion.pose, work.contacts
    tool_x, tool_y = motion.delta[0, 0], motion.delta[0, 1]
    step = math.hypot(tool_x, tool_y)
    _add_rope(bodies, motion, work, first, end, step)
    grip = bodies.physics[first, 0] * nodes[first, PRESSURE] / (max(count, 1) * step * max(nodes[first, SLIP], 0.03))
    for c in range(count):
        node, t, nx, ny = int(contacts[c, 0]), contacts[c, 1], contacts[c, 2], contacts[c, 3]
        _add(work, node, ((1 - t) * nx, (1 - t) * ny, t * nx, t * ny), CONTACT, contacts[c, 4])
        _add(work, node, ((t - 1) * ny, (1 - t) * nx, -t * ny, t * nx), grip, tool_y * nx - tool_x * ny)
    _solve(work, 2 * (end - first))
    pressure = slip = 0.0
    for c in range(count):
        at, t, nx, ny = 2 * int(contacts[c, 0]), contacts[c, 1], contacts[c, 2], contacts[c, 3]
        dx, dy = (1 - t) * move[at] + t * move[at + 2], (1 - t) * move[at + 1] + t * move[at + 3]
        pressure += CONTACT * (contacts[c, 4] - dx * nx - dy * ny)
        slip += abs((dy - tool_y) * nx - (dx - tool_x) * ny) / (step * count)
    if count:
        nodes[first, PRESSURE], nodes[first, SLIP] = max(pressure, 0.3), slip
    for i in range(first, end):
        at = 2 * (i - first)
        if i + 1 < end:
            ex, ey = pose[i + 1, 0] - pose[i, 0], pose[i + 1, 1] - pose[i, 1]
            length = math.sqrt(ex * ex + ey * ey) + 1e-9
            growth = (ex * (move[at + 2] - move[at]) + ey * (move[at + 3] - move[at + 1])) / length
            nodes[i, TENSION] = max(STRETCH * (length + growth - nodes[i, REST_LENGTH]), 0.0)
        speed = math.sqrt(move[at] ** 2 + move[at + 1] ** 2) / step
        if speed > CREEP or nodes[i, SPEED] > CREEP:
            motion.delta[i, 0], motion.delta[i, 1] = move[at], move[at + 1]
            commit(bodies, motion, i)
        nodes[i, SPEED] = speed
