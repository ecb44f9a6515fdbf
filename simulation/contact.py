"""Distances between true footprints, for laying out scenes and for judging pushes."""

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.polygons import arc_length, polyline_distance, resample, signed_distance
from keyplan.core.scene import SceneObject
from keyplan.core.setup import Board, Stick, Workspace
from keyplan.simulation.shapes import rectangle


def distance_to(thing: SceneObject, points: Floats) -> Floats:
    """The distance of (N, 2) points from a thing's footprint, negative inside."""
    if thing.is_polygon:
        return signed_distance(points, thing.points)
    if thing.kind == "rope":
        return polyline_distance(points, rope_axis(thing)) - thing.radius
    nearest: Floats = np.linalg.norm(points[:, None] - thing.points, axis=2).min(axis=1)
    return nearest - thing.radius


def rope_axis(rope: SceneObject) -> Floats:
    """A rope's centre line less one radius at each end: grown by the radius, it is the rope's footprint."""
    axis = rope.points.copy()
    for end, inner in ((0, 1), (-1, -2)):
        step = axis[inner] - axis[end]
        axis[end] += step * min(rope.radius / float(np.linalg.norm(step)), 0.9)
    return axis


def gap(a: SceneObject, b: SceneObject) -> float:
    """The clearance between two footprints, negative where they overlap."""
    return min(float(distance_to(other, _samples(one)).min()) - one.radius for one, other in ((a, b), (b, a)))


def within(thing: SceneObject, workspace: Workspace, margin: float) -> bool:
    return bool(((workspace.low + margin <= thing.points) & (thing.points <= workspace.high - margin)).all())


def tool_at(tool: Board | Stick, centre: Floats, direction: Floats) -> SceneObject:
    """The tool's footprint while it travels along the unit vector `direction`."""
    if isinstance(tool, Stick):
        return SceneObject(id="tool", kind="granular", points=centre[None], radius=tool.radius)
    axes = np.array([direction, [-direction[1], direction[0]]])
    return SceneObject(id="tool", kind="obstacle", points=rectangle(tool.thickness, tool.width) @ axes + centre)


def _samples(thing: SceneObject) -> Floats:
    """Points that, grown by the thing's radius, trace its edge."""
    if thing.kind == "granular":
        return thing.points
    line = np.concatenate([thing.points, thing.points[:1]]) if thing.is_polygon else rope_axis(thing)
    return np.concatenate([line, resample(line, int(arc_length(line) / 0.004) + 2)])
