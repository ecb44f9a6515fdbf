"""Objects as the flat arrays of rounded shapes that the contact sweep reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keyplan.core.arrays import Floats, Ints
from keyplan.core.polygons import arc_length, centroid, cross, signed_area
from keyplan.core.scene import SceneObject
from keyplan.core.setup import Tool

SKIN = 0.0015
"""A polygon is a smaller core grown by this much, so that touching shapes have a nearest point and a true normal."""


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


class Bodies(NamedTuple):
    """Body 0 is the tool. A grain and a rope's node are bodies of one vertex; a piece is one polygon."""

    first: Ints
    """Body b has the vertices first[b]:first[b + 1]."""
    core: Floats
    centre: Floats
    radius: Floats
    bound: Floats
    mobility: Floats
    """(B, 2): the inverses of the table's resistance to sliding and to turning."""
    keep: Floats
    """Where positive, the body is a fence: a stroke ends before anything comes this near to it."""
    owner: Ints
    """The index of each body's object; -1 for the tool."""
    rope: Ints
    """Which rope a node belongs to, or -1."""
    physics: Floats
    """(B, 7): each body's Physics."""
    points: Floats
    """The state: one point for each vertex of the movable bodies, which follow the tool and precede the fixed."""


def _shrunk(polygon: Floats) -> Floats:
    edges = np.roll(polygon, -1, axis=0) - polygon
    inward = edges[:, ::-1] * [-1, 1] / (np.linalg.norm(edges, axis=1, keepdims=True) + 1e-12)
    before = np.roll(inward, 1, axis=0)
    mitre = (inward + before) / np.maximum(1 + (inward * before).sum(axis=1, keepdims=True), 0.2)
    core: Floats = polygon + SKIN * np.sign(signed_area(polygon)) * mitre
    return core


def _gyration_squared(polygon: Floats) -> float:
    here = polygon - centroid(polygon)
    after = np.roll(here, -1, axis=0)
    weight = cross(here, after)
    return float((weight * (here**2 + here * after + after**2).sum(axis=1)).sum() / (6 * weight.sum() + 1e-18))


def _rows(thing: SceneObject) -> tuple[Floats, Floats]:
    """An object's core vertices and, for each of its bodies: vertex count, centre, radius, bound and mobility."""
    points = thing.points
    if thing.is_polygon:
        centre = centroid(points)
        sliding = 1 / max(abs(signed_area(points)) * max(thing.height, 0.005), 1e-8)
        turning = sliding / max(_gyration_squared(points), 1e-6)
        bound = np.linalg.norm(points - centre, axis=1).max()
        core, skin = (_shrunk(points), SKIN) if thing.movable else (points, 0.0)
        return core, np.array([[len(points), *centre, skin, bound, sliding, turning]])
    rows = np.tile([1, 0, 0, thing.radius, thing.radius, 1 / max(4 * thing.radius**3, 1e-9), 0], (len(points), 1))
    rows[:, 1:3] = points
    if thing.kind == "rope":
        link = arc_length(points) / (len(points) - 1)
        rows[:, 4], rows[:, 5] = max(thing.radius, 0.45 * link), 1 / max(3 * link * thing.radius**2, 1e-9)
    return points, rows


def build_bodies(movable: Sequence[SceneObject], fixed: Sequence[SceneObject], tool: Tool) -> Bodies:
    """The geometry alone: `dressed` adds physics and fences."""
    things = [*movable, *fixed]
    parts = [_rows(thing) for thing in things]
    ends = 2 if tool.half_width else 1
    rows = np.concatenate([[[ends, 0, 0, tool.radius, tool.half_width + tool.radius, 0, 0]], *(r for _, r in parts)])
    owner = np.repeat(np.arange(-1, len(things)), [1, *(len(r) for _, r in parts)])
    return Bodies(
        first=np.concatenate([[0], rows[:, 0].cumsum()]).astype(np.int64),
        core=np.concatenate([np.zeros((ends, 2)), *(core for core, _ in parts)]),
        centre=rows[:, 1:3].copy(),
        radius=rows[:, 3].copy(),
        bound=rows[:, 4].copy(),
        mobility=rows[:, 5:7].copy(),
        keep=np.zeros(len(rows)),
        owner=owner,
        rope=np.where(np.array([*(thing.kind == "rope" for thing in things), False])[owner], owner, -1),
        physics=np.zeros((len(rows), len(Physics()))),
        points=np.concatenate([np.zeros((0, 2)), *(thing.points for thing in movable)]),
    )


def dressed(bodies: Bodies, physics: Sequence[Physics], keep: Sequence[float]) -> Bodies:
    """With each object's constants, and the distance to keep from it; every fixed object needs one."""
    constants = np.array([*physics, Physics()], float)[bodies.owner]
    mobility = bodies.mobility / np.column_stack([np.ones(len(constants)), constants[:, 2] ** 2])
    return bodies._replace(physics=constants, mobility=mobility, keep=np.array([*keep, 0.0])[bodies.owner])
