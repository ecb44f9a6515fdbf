"""Distances and frictional contact between rounded shapes.

Pushing is slow, so nothing has momentum: a contact moves each body in proportion to its mobility, which for one rigid
piece is the ellipsoidal limit surface of planar sliding.
"""

import math
from typing import NamedTuple

from keyplan.core.arrays import Floats
from keyplan.dynamics.bodies import Bodies
from keyplan.dynamics.compiled import kernel

RELAXATION = 0.65
"""A piece's contact is resolved only partly in each pass, so that the order of its corners hardly matters."""


class Motion(NamedTuple):
    """Where the bodies are during a stroke."""

    vertices: Floats
    pose: Floats
    """(B, 3): the centre, and the angle turned since the stroke began."""
    delta: Floats
    """(B, 3): the change of pose within this step."""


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
def shift(bodies: Bodies, motion: Motion, body: int, dx: float, dy: float, turn: float) -> None:
    vertices, pose, delta = motion
    x, y, cos = pose[body, 0], pose[body, 1], 1 - turn * turn / 2
    for i in range(bodies.first[body], bodies.first[body + 1]):
        rx, ry = vertices[i, 0] - x, vertices[i, 1] - y
        vertices[i, 0] = x + dx + cos * rx - turn * ry
        vertices[i, 1] = y + dy + turn * rx + cos * ry
    for axis, change in enumerate((dx, dy, turn)):
        pose[body, axis] += change
        delta[body, axis] += change


@kernel
def _press_vertices(bodies: Bodies, motion: Motion, a: int, b: int, friction: float) -> float:
    """Drive each vertex of `a` out of `b`, and undo as much of their slip in this step as Coulomb's cone allows.

    Returns the deepest overlap.
    """
    vertices, pose, delta = motion
    slide_a, turn_a, slide_b, turn_b = (
        bodies.mobility[a, 0],
        bodies.mobility[a, 1],
        bodies.mobility[b, 0],
        bodies.mobility[b, 1],
    )
    reach, deepest = bodies.radius[a] + bodies.radius[b], 0.0
    for i in range(bodies.first[a], bodies.first[a + 1]):
        x, y = vertices[i, 0], vertices[i, 1]
        if (x - pose[b, 0]) ** 2 + (y - pose[b, 1]) ** 2 > (bodies.bound[b] + bodies.radius[a]) ** 2:
            continue
        distance, nx, ny = nearest(vertices, bodies.first[b], bodies.first[b + 1], x, y)
        if distance >= reach:
            continue
        x, y = x - nx * bodies.radius[a], y - ny * bodies.radius[a]
        ax, ay, bx, by = x - pose[a, 0], y - pose[a, 1], x - pose[b, 0], y - pose[b, 1]
        an, at, bn, bt = ax * ny - ay * nx, ax * nx + ay * ny, bx * ny - by * nx, bx * nx + by * ny
        nn = slide_a + slide_b + turn_a * an * an + turn_b * bn * bn
        tt = slide_a + slide_b + turn_a * at * at + turn_b * bt * bt
        nt = turn_a * an * at + turn_b * bn * bt
        depth = min(reach - distance, 0.003) * (RELAXATION if turn_a + turn_b > 0 else 1.0)
        deepest = max(deepest, depth)
        slip = (delta[a, 1] - delta[b, 1]) * nx - (delta[a, 0] - delta[b, 0]) * ny + delta[a, 2] * at - delta[b, 2] * bt
        ratio = (-slip * nn - nt * depth) / max(depth * tt + nt * slip, 1e-9)
        ratio = min(max(ratio, -friction), friction)
        normal = depth / max(nn + nt * ratio, 0.3 * nn)
        tangent = ratio * normal
        fx, fy = normal * nx - tangent * ny, normal * ny + tangent * nx
        if slide_a > 0:
            shift(bodies, motion, a, slide_a * fx, slide_a * fy, turn_a * (normal * an + tangent * at))
        if slide_b > 0:
            shift(bodies, motion, b, -slide_b * fx, -slide_b * fy, -turn_b * (normal * bn + tangent * bt))
    return deepest


@kernel
def press(bodies: Bodies, motion: Motion, a: int, b: int) -> float:
    """Resolve the contact between any two bodies; of the two, only `a` may be the tool."""
    friction = bodies.physics[b, 0 if a == 0 else 1]
    a_is_disc, b_is_disc = bodies.first[a + 1] - bodies.first[a] == 1, bodies.first[b + 1] - bodies.first[b] == 1
    depth = _press_vertices(bodies, motion, b, a, friction) if not a_is_disc or b_is_disc else 0.0
    return depth if b_is_disc else max(depth, _press_vertices(bodies, motion, a, b, friction))


@kernel
def press_discs(bodies: Bodies, motion: Motion, rear: int, front: int, reach: float) -> None:
    """Two discs keep `reach` apart; `rear` is the one nearer the tool."""
    vertices, pose, delta = motion
    nx, ny = pose[front, 0] - pose[rear, 0], pose[front, 1] - pose[rear, 1]
    if nx * nx + ny * ny >= reach * reach:
        return
    distance = math.sqrt(nx * nx + ny * ny) + 1e-12
    nx, ny, depth = nx / distance, ny / distance, reach - distance
    slip = (delta[front, 1] - delta[rear, 1]) * nx - (delta[front, 0] - delta[rear, 0]) * ny
    limit = bodies.physics[front, 1] * depth
    grip = min(max(-slip, -limit), limit)
    share = bodies.mobility[front, 0] / (
        bodies.mobility[front, 0] + bodies.physics[front, 6] * bodies.mobility[rear, 0]
    )
    for body, part in ((front, share), (rear, share - 1)):
        for axis, change in enumerate((part * (depth * nx - grip * ny), part * (depth * ny + grip * nx))):
            pose[body, axis] += change
            delta[body, axis] += change
            vertices[bodies.first[body], axis] += change
