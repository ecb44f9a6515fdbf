"""What every physics engine offers, and the stroke that they all make."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from keyplan.core.arrays import Floats
from keyplan.core.polygons import arc_length, resample
from keyplan.simulation.layout import Item, Layout

GRAVITY = 9.81
SPEED = 0.1
"""Metres a second; the last `CREEP` metres go at a quarter of it, so that nothing coasts on."""
CREEP = 0.002


class Engine(ABC):
    """A layout in motion. It is at rest after construction and after every push."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    def objects(self) -> list[Item]:
        """The true state of every item, in the layout's order."""
        return [item.at(self._points(item)) if item.movable else item for item in self.layout.items]

    def push(self, start: ArrayLike, end: ArrayLike, watch: Callable[[Floats], None] | None = None) -> None:
        """Lower the tool at `start`, move it straight to `end`, lift it, and let things settle.

        `watch` is called with the tool's centre every few millimetres.
        """
        origin = np.asarray(start, float)
        length, direction = stroke(origin, end)
        self._lower(origin, float(np.arctan2(direction[1], direction[0])))
        fast = max(length - CREEP, 0.0)
        marks = np.linspace(0, fast, int(fast / 0.004) + 2 if watch else 2)
        for before, after, speed in [*((a, b, SPEED) for a, b in pairwise(marks)), (fast, length, SPEED / 4)]:
            if after > before:
                self._slide(direction * (after - before), (after - before) / speed)
            if watch:
                watch(origin + direction * after)
        self._lift()

    @abstractmethod
    def _points(self, item: Item) -> Floats:
        """A movable item's `points` now."""

    @abstractmethod
    def _lower(self, centre: Floats, heading: float) -> None:
        """Put the tool on the table."""

    @abstractmethod
    def _slide(self, shift: Floats, seconds: float) -> None:
        """Move the tool at a steady pace."""

    @abstractmethod
    def _lift(self) -> None:
        """Take the tool away, and wait for rest."""


def stroke(start: ArrayLike, end: ArrayLike) -> tuple[float, Floats]:
    """A stroke's length and unit direction; one of no length heads along x."""
    shift = np.subtract(end, start, dtype=float)
    length = float(np.linalg.norm(shift))
    return length, shift / length if length else np.array([1.0, 0.0])


def rope_joints(rope: Item, link: float) -> Floats:
    """The ends of equal links, about `link` long and no shorter than the rope is thick, that follow a rope."""
    count = max(int(arc_length(rope.points) / max(link, 2.2 * rope.radius) + 0.01), 2)
    return resample(rope.points, count + 1)


def feet_of(piece: Item) -> Floats:
    """Points about a rigid piece's centre that share its weight equally."""
    corners = piece.points - piece.position
    if piece.kind == "t_block":
        corners = np.array([corners[pair].mean(axis=0) for pair in ([0, 1], [3, 4], [5, 6], [2, 7])])
    elif len(corners) > 5:
        corners = corners[::2]
    feet: Floats = (corners - corners.mean(axis=0)) * piece.support
    return feet
