"""Objects as the flat arrays of rounded shapes that the contact sweep reads."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keyplan.core.arrays import Floats, Ints
from keyplan.core.scene import SceneObject
from keyplan.core.setup import Tool
from keyplan.dynamics.compiled import compiled, kernel
from keyplan.dynamics.table import Table

SKIN = 0.0015
"""A polygon is a smaller core grown by this much, so that touching shapes have a nearest point and a true normal."""
PIECE, FIXED_POLYGON, CHAIN, DISCS = range(4)


class Physics(NamedTuple):
    """The sweep's constants. `keyplan train` fits them, for each material."""

    tool_friction: float = 0.4
    mutual_friction: float = 0.3
    gyration: float = 1.0
    """Scales the lever arm of the table's friction on a rigid piece."""
    grain_size: float = 1.0
    """Scales a grain's radius against other grains."""
    bend_length: float = 0.03
    """A rope's stiffness: (bending rigidity / friction per metre) ** (1/3), in metres."""
    bend_memory: float = 0.7
    """The share of a rope's present curvature that it keeps when unloaded."""
    give: float = 0.35
    """How much a grain gives way to one further from the tool, relative to that one; lower keeps deep piles stiff."""


class Conditions(NamedTuple):
    """What a stroke may be tried under, on one table. For each object: its constants and the distance to keep."""

    physics: Sequence[Physics]
    keep: Sequence[float]
    limits: Sequence[float]
    """What moves must stay within low x, low y, high x and high y."""


class Bodies(NamedTuple):
    """Body 0 is the tool. A grain and a rope's node are bodies of one vertex; a piece is one polygon.

    The first four fields have a row for each set of conditions, until `under` picks one.
    """

    physics: Floats
    """(B, 7): each body's Physics."""
    mobility: Floats
    """(B, 2): the inverses of the table's resistance to sliding and to turning."""
    keep: Floats
    """Where positive, the body is a fence: a stroke ends before anything comes this near to it."""
    limits: Floats
    first: Ints
    """Body b has the vertices first[b]:first[b + 1]."""
    core: Floats
    centre: Floats
    radius: Floats
    bound: Floats
    rope: Ints
    """Which rope a node belongs to, or -1."""
    ropes: Ints
    """Rows of first and end body, for the ropes that are not fences."""
    fences: Ints
    points: Floats
    """The state: one point for each vertex of the movable bodies, which follow the tool and precede the fixed."""
    face: float
    """A board pushes as its front face, which has sharp corners and lies this far ahead of its middle."""


@kernel
def under(bodies: Bodies, row: int) -> Bodies:
    return Bodies(bodies.physics[row], bodies.mobility[row], bodies.keep[row], bodies.limits[row], *bodies[4:])


@kernel
def _shrink(polygon: Floats, inset: float, core: Floats) -> None:
    """Move each edge `inset` to its left."""
    for i in range(len(polygon)):
        before, after = polygon[i - 1], polygon[(i + 1) % len(polygon)]
        ax, ay = polygon[i, 0] - before[0], polygon[i, 1] - before[1]
        bx, by = after[0] - polygon[i, 0], after[1] - polygon[i, 1]
        a, b = math.hypot(ax, ay) + 1e-12, math.hypot(bx, by) + 1e-12
        mitre = inset / max(1 + (ax * bx + ay * by) / (a * b), 0.2)
        core[i, 0], core[i, 1] = polygon[i, 0] - mitre * (ay / a + by / b), polygon[i, 1] + mitre * (ax / a + bx / b)


@kernel
def _moments(polygon: Floats, x: float, y: float) -> tuple[float, float, float, float]:
    """About (x, y): the signed area, the offset of its centre, and its mean squared distance."""
    area = dx = dy = squared = 0.0
    for i in range(len(polygon)):
        ax, ay, bx, by = polygon[i - 1, 0] - x, polygon[i - 1, 1] - y, polygon[i, 0] - x, polygon[i, 1] - y
        fan = ax * by - ay * bx
        area, dx, dy = area + fan, dx + fan * (ax + bx), dy + fan * (ay + by)
        squared += fan * (ax * ax + ax * bx + bx * bx + ay * ay + ay * by + by * by)
    return area / 2, dx / (3 * area + 1e-18), dy / (3 * area + 1e-18), squared / (6 * area + 1e-18)


@kernel
def _polygon(points: Floats, skin: float, height: float, core: Floats, row: Floats) -> None:
    area, dx, dy, _ = _moments(points, points[0, 0], points[0, 1])
    x, y = points[0, 0] + dx, points[0, 1] + dy
    _shrink(points, math.copysign(skin, area), core)
    row[0], row[1], row[2], row[3], row[4] = len(points), x, y, skin, 0.0
    for i in range(len(points)):
        row[4] = max(row[4], math.hypot(points[i, 0] - x, points[i, 1] - y))
    row[5] = 1 / max(abs(area) * max(height, 0.005), 1e-8)
    row[6] = row[5] / max(_moments(points, x, y)[3], 1e-6)


@compiled
def _describe(points: Floats, things: Floats, core: Floats, rows: Floats) -> int:
    """From each object's form, point count, radius and height, fill in `core` and give the number of bodies.

    A body's row is its vertex count, centre (2), radius, bound, mobility (2) and object.
    """
    first = body = 0
    for owner in range(len(things)):
        form, end, radius = things[owner, 0], first + int(things[owner, 1]), things[owner, 2]
        if form <= FIXED_POLYGON:
            _polygon(points[first:end], SKIN if form == PIECE else 0.0, things[owner, 3], core[first:end], rows[body])
            rows[body, 7], body, first = owner, body + 1, end
            continue
        bound, resistance = radius, 4 * radius**3
        if form == CHAIN:
            link = 0.0
            for i in range(first + 1, end):
                link += math.hypot(points[i, 0] - points[i - 1, 0], points[i, 1] - points[i - 1, 1]) / (end - first - 1)
            bound, resistance = max(radius, 0.45 * link), 3 * link * radius**2
        for i in range(first, end):
            x, y = core[i, 0], core[i, 1] = points[i, 0], points[i, 1]
            for column, value in enumerate((1.0, x, y, radius, bound, 1 / max(resistance, 1e-9), 0.0, float(owner))):
                rows[body, column] = value
            body += 1
        first = end
    return body


def _form(thing: SceneObject) -> int:
    return {"rope": CHAIN, "granular": DISCS}.get(thing.kind, PIECE if thing.movable else FIXED_POLYGON)


def build_bodies(things: Sequence[SceneObject], tool: Tool, conditions: Sequence[Conditions]) -> Bodies:
    """The movable things come first, and every other one needs a distance to keep. All conditions fence the same."""
    points = Table(things).points
    ends, edge = (2, min(tool.radius, SKIN)) if tool.half_width else (1, tool.radius)
    core, rows = np.zeros((ends + len(points), 2)), np.empty((1 + len(points), 8))
    rows[0] = ends, 0, 0, edge, tool.half_width + tool.radius, 0, 0, -1
    described = np.array([(_form(t), len(t.points), t.radius, t.height) for t in things], float).reshape(-1, 4)
    rows = rows[: 1 + _describe(points, described, core[ends:], rows[1:])]
    owner, first = rows[:, 7].astype(np.int64), np.zeros(len(rows) + 1, np.int64)
    first[1:] = rows[:, 0].cumsum()
    physics = np.array([[*one.physics, Physics()] for one in conditions], float).take(owner, axis=1)
    keep = np.array([[*one.keep, 0.0] for one in conditions]).take(owner, axis=1)
    mobility = np.empty((*keep.shape, 2))
    mobility[..., 0], mobility[..., 1] = rows[:, 5], rows[:, 6] / physics[..., 2] ** 2
    loose = [n for n, thing in enumerate(things) if thing.kind == "rope" and conditions[0].keep[n] <= 0]
    return Bodies(
        physics=physics,
        mobility=mobility,
        keep=keep,
        limits=np.array([one.limits for one in conditions], float),
        first=first,
        core=core,
        centre=rows[:, 1:3].copy(),
        radius=rows[:, 3].copy(),
        bound=rows[:, 4].copy(),
        rope=np.where(np.append(described[:, 0] == CHAIN, False)[owner], owner, -1),
        ropes=np.array([owner.searchsorted([n, n + 1]) for n in loose], np.int64).reshape(-1, 2),
        fences=np.flatnonzero(keep[0] > 0),
        points=points[: sum(len(thing.points) for thing in things if thing.movable)],
        face=tool.radius - edge,
    )
