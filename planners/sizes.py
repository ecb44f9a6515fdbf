"""The sizes of objects, and the tolerances that follow from them."""

from collections.abc import Iterable

import numpy as np

from keyplan.core.polygons import arc_length, signed_area
from keyplan.core.scene import SceneObject

PACKING = 0.6
"""The share of a disc that objects cover when they count as gathered."""
FRINGE = 0.015
"""However tightly things are pushed together, their edge stays ragged by about this many metres."""


def reach(thing: SceneObject) -> float:
    """From its centre to its furthest point; for a pile, once it is gathered."""
    if thing.kind == "granular":
        return gathered_radius([thing])
    return float(np.linalg.norm(thing.points - thing.position, axis=1).max()) + thing.radius


def room(thing: SceneObject) -> float:
    """The area that it takes up among others. A long piece takes more than its footprint."""
    if thing.kind == "granular":
        return len(thing.points) * np.pi * thing.radius**2
    if thing.kind == "rope":
        return arc_length(thing.points) * max(2 * thing.radius, 0.03)
    return max(abs(signed_area(thing.points)), 1.5 * reach(thing) ** 2)


def gathered_radius(things: Iterable[SceneObject], packing: float = PACKING) -> float:
    """The radius of a disc that holds the centres of all the pieces and grains."""
    solid = float(np.sqrt(sum(map(room, things)) / np.pi))
    return max(solid / float(np.sqrt(packing)), solid + FRINGE)


def tolerance_for(thing: SceneObject) -> float:
    """How near its target a point of an object must be."""
    if thing.kind == "rope":
        return float(np.clip(0.05 * arc_length(thing.points), 0.015, 0.03))
    return float(np.clip(0.42 * reach(thing), 0.006, 0.012))
