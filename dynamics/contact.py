"""Distances and frictional contact between rounded shapes.

Pushing is slow, so nothing has momentum: a contact moves each body in proportion to its mobility, which for one rigid
piece is the ellipsoidal limit surface of planar sliding.
"""

import math
from typing import NamedTuple

from keyplan.core.arrays import Floats, Ints
from keyplan.dynamics.bodies import Bodies
from keyplan.dynamics.compiled import kernel

MARGIN = 0.003
"""Shapes this near may touch within one fine step."""
NX, NY, A_NORMAL, A_TANGENT, B_NORMAL, B_TANGENT, GAP, FRICTION, NORMAL, TANGENT, PER_NORMAL, PER_TANGENT = range(12)


class Motion(NamedTuple):
    """Where the bodies are during a stroke."""

    vertices: Floats
    pose: Floats
    """(B, 3): the centre, and the angle turned since the stroke began."""
    delta: Floats
    """(B, 3): the change of pose within this step."""


class Contacts(NamedTuple):
    """One step's contacts, each a vertex of body a against body b, linearised where the step begins."""

    bodies: Ints
    rows: Floats
    """By the column names above: b's normal; the lever arms; the gap; the impulses so far; and those per metre."""


@kernel
def nearest(vertices: Floats, first: int, end: int, x: float, y: float) -> tuple[float, float, float]:
    """A point's distance from a shape's core, negative inside, and the core's outward normal there."""
    best, away_x, away_y, inside = math.inf, 0.0, 0.0, False
    ax, ay = vertices[end - 1, 0], vertices[end - 1, 1]
    for i in range(first, end - 1 if end - first == 2 else end):
        bx, by = vertices[i, 0], vertices[i, 1]
        ex, ey, px, py = bx - ax, by - ay, x - ax, y - ay
        along = min(max((px * ex + py * ey) / (ex * ex + ey * ey + 1e-18), 0.0), 1.0)
        dx, dy = px - along * ex, py - along * ey
        if dx * dx + dy * dy < best:
            best, away_x, away_y = dx * dx + dy * dy, dx, dy
        if (ay > y) != (by > y) and (ex * py > px * ey) == (ey > 0):
            inside = not inside
        ax, ay = bx, by
    distance = math.sqrt(best) + 1e-12
    if inside and end - first > 2:
        distance = -distance
    return distance, away_x / distance, away_y / distance


@kernel
def gap(bodies: Bodies, vertices: Floats, a: int, b: int) -> float:
    """The distance between two bodies' surfaces. Outlines that cross with no vertex inside are not noticed."""
    first, least = bodies.first, math.inf
    for one, other in ((a, b), (b, a)):
        for i in range(first[one], first[one + 1]):
            least = min(least, nearest(vertices, first[other], first[other + 1], vertices[i, 0], vertices[i, 1])[0])
    return float(least - bodies.radius[a] - bodies.radius[b])


@kernel
def apart(motion: Motion, a: int, b: int, distance: float) -> bool:
    """Whether two bodies' centres are further apart than that."""
    pose = motion.pose
    return bool((pose[a, 0] - pose[b, 0]) ** 2 + (pose[a, 1] - pose[b, 1]) ** 2 > distance * distance)


@kernel
def moving(motion: Motion, body: int) -> bool:
    return bool((motion.delta[body, 0] != 0) | (motion.delta[body, 1] != 0))


@kernel
def commit(bodies: Bodies, motion: Motion, body: int) -> None:
    """Move a body by its `delta`."""
    vertices, pose, delta = motion
    x, y, dx, dy, turn = pose[body, 0], pose[body, 1], delta[body, 0], delta[body, 1], delta[body, 2]
    cos, sin = 1 - turn * turn / 2, turn - turn**3 / 6
    for i in range(bodies.first[body], bodies.first[body + 1]):
        rx, ry = vertices[i, 0] - x, vertices[i, 1] - y
        vertices[i, 0], vertices[i, 1] = x + dx + cos * rx - sin * ry, y + dy + sin * rx + cos * ry
    for axis in range(3):
        pose[body, axis] += delta[body, axis]


@kernel
def add_contacts(bodies: Bodies, motion: Motion, a: int, b: int, margin: float, contacts: Contacts, count: int) -> int:
    """List a's vertices that are near b, from row `count` on, and give the new count. The tool has moved by `delta`."""
    vertices, pose, delta = motion
    mobility, radius = bodies.mobility, bodies.radius[a]
    for i in range(bodies.first[a], bodies.first[a + 1]):
        x, y = vertices[i, 0], vertices[i, 1]
        if (x - pose[b, 0]) ** 2 + (y - pose[b, 1]) ** 2 > (bodies.bound[b] + radius + margin) ** 2:
            continue
        distance, nx, ny = nearest(vertices, bodies.first[b], bodies.first[b + 1], x, y)
        clear = max(distance - radius - bodies.radius[b], -MARGIN)
        if clear > margin or count == len(contacts.rows):
            continue
        x, y = x - nx * radius, y - ny * radius
        ax, ay, bx, by = x - pose[a, 0], y - pose[a, 1], x - pose[b, 0], y - pose[b, 1]
        an, at, bn, bt = ax * ny - ay * nx, ax * nx + ay * ny, bx * ny - by * nx, bx * nx + by * ny
        clear -= (delta[a, 0] - delta[b, 0]) * nx + (delta[a, 1] - delta[b, 1]) * ny
        friction = bodies.physics[a + b, 0] if a == 0 or b == 0 else bodies.physics[b, 1]
        sliding = mobility[a, 0] + mobility[b, 0]
        per_normal = 1 / (sliding + mobility[a, 1] * an * an + mobility[b, 1] * bn * bn)
        per_tangent = 1 / (sliding + mobility[a, 1] * at * at + mobility[b, 1] * bt * bt)
        for column, value in enumerate((nx, ny, an, at, bn, bt, clear, friction, 0.0, 0.0, per_normal, per_tangent)):
            contacts.rows[count, column] = value
        contacts.bodies[count, 0], contacts.bodies[count, 1] = a, b
        count += 1
    return count


@kernel
def _apply(bodies: Bodies, delta: Floats, body: int, fx: float, fy: float, torque: float) -> None:
    delta[body, 0] += bodies.mobility[body, 0] * fx
    delta[body, 1] += bodies.mobility[body, 0] * fy
    delta[body, 2] += bodies.mobility[body, 1] * torque


@kernel
def press(bodies: Bodies, delta: Floats, contacts: Contacts, c: int) -> float:
    """One projected Gauss-Seidel update: no overlap, and no slip within Coulomb's cone. Gives the metres corrected."""
    rows, a, b = contacts.rows, contacts.bodies[c, 0], contacts.bodies[c, 1]
    nx, ny, an, at, bn, bt = rows[c, 0], rows[c, 1], rows[c, 2], rows[c, 3], rows[c, 4], rows[c, 5]
    dx, dy = delta[a, 0] - delta[b, 0], delta[a, 1] - delta[b, 1]
    clear = rows[c, GAP] + dx * nx + dy * ny + delta[a, 2] * an - delta[b, 2] * bn
    if clear >= 0 and rows[c, NORMAL] == 0:
        return 0.0
    normal = max(-clear * rows[c, PER_NORMAL], -rows[c, NORMAL])
    rows[c, NORMAL] += normal
    turn_a, turn_b = (
        delta[a, 2] + bodies.mobility[a, 1] * normal * an,
        delta[b, 2] - bodies.mobility[b, 1] * normal * bn,
    )
    slip, limit = dy * nx - dx * ny + turn_a * at - turn_b * bt, rows[c, FRICTION] * rows[c, NORMAL]
    tangent = min(max(rows[c, TANGENT] - slip * rows[c, PER_TANGENT], -limit), limit) - rows[c, TANGENT]
    rows[c, TANGENT] += tangent
    fx, fy = normal * nx - tangent * ny, normal * ny + tangent * nx
    _apply(bodies, delta, a, fx, fy, normal * an + tangent * at)
    _apply(bodies, delta, b, -fx, -fy, -normal * bn - tangent * bt)
    return float(max(abs(normal) / rows[c, PER_NORMAL], abs(tangent) / rows[c, PER_TANGENT]))


@kernel
def press_discs(bodies: Bodies, motion: Motion, rear: int, front: int, reach: float, share: float) -> None:
    """Two discs keep `reach` apart. `rear` is the one nearer the tool, and `front` gives way by its `share`."""
    pose, delta = motion.pose, motion.delta
    dx, dy = delta[front, 0] - delta[rear, 0], delta[front, 1] - delta[rear, 1]
    nx, ny = pose[front, 0] - pose[rear, 0] + dx, pose[front, 1] - pose[rear, 1] + dy
    if nx * nx + ny * ny >= reach * reach:
        return
    distance = math.sqrt(nx * nx + ny * ny) + 1e-12
    nx, ny, depth = nx / distance, ny / distance, reach - distance
    limit = bodies.physics[front, 1] * depth
    grip = min(max(dx * ny - dy * nx, -limit), limit)
    fx, fy = depth * nx - grip * ny, depth * ny + grip * nx
    delta[front, 0], delta[front, 1] = delta[front, 0] + share * fx, delta[front, 1] + share * fy
    delta[rear, 0], delta[rear, 1] = delta[rear, 0] + (share - 1) * fx, delta[rear, 1] + (share - 1) * fy
