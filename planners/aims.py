"""Aims: the parts of a goal, fixed on the table. Each measures how far states are from it, and says where to pull."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.polygons import arc_length, centroid, cross, resample
from keyplan.core.setup import Workspace
from keyplan.dynamics.table import Table
from keyplan.planners.areas import Area

PILE_WEIGHT = 3.0
"""A whole pile weighs as much in the cost as this many pieces."""
STRAYS = 0.03
"""The share of a pile that may lie just outside its place, by at most STRAY_REACH metres."""
STRAY_REACH = 0.015


class Excess(NamedTuple):
    """Metres beyond tolerance, (states, n), negative where met; the n weights; and the share that may stay unmet."""

    metres: Floats
    weights: Floats
    spare: float = 0.0


class Pull(NamedTuple):
    """Places on an object, (n, 2), and where they should go."""

    places: Floats
    wanted: Floats


@dataclass(frozen=True)
class Aim(ABC):
    object: str

    @property
    def fixed(self) -> bool:
        """Whether it sends the object to one particular place."""
        return isinstance(self, Pins | Pose)

    @abstractmethod
    def excess(self, table: Table, states: Floats) -> Excess: ...

    @abstractmethod
    def pull(self, table: Table) -> Pull: ...


def _shared(metres: Floats, weight: float = 1.0, spare: float = 0.0) -> Excess:
    return Excess(metres, np.full(metres.shape[-1], weight / metres.shape[-1]), spare)


def lengths(vectors: Floats) -> Floats:
    return np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2)


def best_direction(points: Floats) -> Floats:
    """The unit direction of the line that fits (..., N, 2) points best."""
    x, y = np.moveaxis(points - points.mean(axis=-2, keepdims=True), -1, 0)
    angle = np.arctan2(2 * (x * y).sum(axis=-1), (x * x - y * y).sum(axis=-1)) / 2
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1)


@dataclass(frozen=True)
class Pins(Aim):
    """Blends of an object's points, `blend` (n, K), each lie within `tolerance` of a target."""

    blend: Floats
    targets: Floats
    tolerance: float

    def excess(self, table: Table, states: Floats) -> Excess:
        return _shared(lengths(self.blend @ table.of(self.object, states) - self.targets) - self.tolerance)

    def pull(self, table: Table) -> Pull:
        return Pull(self.blend @ table.by_id[self.object].points, self.targets)


@dataclass(frozen=True)
class Pose(Aim):
    """A rigid object lies on a target outline, within `tolerance` metres and `turn_tolerance` radians."""

    target: Floats
    tolerance: float
    turn_tolerance: float

    def excess(self, table: Table, states: Floats) -> Excess:
        centre, goal = table.centre(self.object, states), centroid(self.target)
        here, there = table.of(self.object, states) - centre[:, None], self.target - goal
        turn = np.abs(np.arctan2(cross(here, there).sum(axis=-1), (here * there).sum(axis=(-2, -1))))
        lever = max(float(lengths(there).mean()), 0.05)
        columns = [lengths(centre - goal) - self.tolerance, lever * (turn - self.turn_tolerance)]
        return _shared(np.stack(columns, axis=-1), 2.0)

    def pull(self, table: Table) -> Pull:
        return Pull(table.by_id[self.object].points, self.target)


@dataclass(frozen=True)
class Straight(Aim):
    """A rope lies along any straight line. While it is bent, it counts against it if that line would not fit."""

    workspace: Workspace

    def excess(self, table: Table, states: Floats) -> Excess:
        points, length = table.of(self.object, states), arc_length(table.by_id[self.object].points)
        middle, direction = points.mean(axis=1), best_direction(points)
        aside = np.abs(cross(points - middle[:, None], direction[:, None]))
        slack = 0.965 * lengths(np.diff(points, axis=1)).sum(axis=1) - lengths(points[:, -1] - points[:, 0])
        tolerance = float(np.clip(0.038 * length, 0.008, 0.03))
        room = np.minimum(middle - self.workspace.low, self.workspace.high - middle) - np.abs(direction) * length / 2
        cramped = np.minimum(0.025 - room.min(axis=1), 5 * slack)
        metres = np.column_stack([slack, cramped, aside.max(axis=1) - tolerance, aside - tolerance])
        return Excess(metres, np.array([1.0, 1.0, 0.5, *np.full(aside.shape[1], 0.5 / aside.shape[1])]))

    def pull(self, table: Table) -> Pull:
        points = table.by_id[self.object].points
        direction = best_direction(points)
        half = direction * arc_length(points) / 2 * np.copysign(1, (points[-1] - points[0]) @ direction)
        return Pull(points, points.mean(axis=0) + np.linspace(-half, half, len(points)))


def _handles(table: Table, object_id: str, states: Floats, whole: bool) -> Floats:
    """The points that must be in place: a piece's centre, unless the whole of it counts."""
    if table.by_id[object_id].is_polygon and not whole:
        return table.centre(object_id, states)[..., None, :]
    return table.of(object_id, states)


@dataclass(frozen=True)
class Within(Aim):
    """An object lies in an area, along with the others of its `group`: its centre, or with `whole` all of it.

    A `floating` area is given about the origin, and follows the group's centre.
    """

    area: Area
    group: tuple[str, ...]
    whole: bool = False
    floating: bool = False

    @property
    def fixed(self) -> bool:
        return not (self.floating or self.area.is_path)

    def _group(self, table: Table, states: Floats) -> Floats:
        return np.concatenate([_handles(table, name, states, False) for name in self.group], axis=-2)

    def excess(self, table: Table, states: Floats) -> Excess:
        thing, points = table.by_id[self.object], _handles(table, self.object, states, self.whole)
        if self.floating:
            points = points - self._group(table, states).mean(axis=-2, keepdims=True)
        metres = self.area.distance(points) + (thing.radius + 0.002 if self.whole else 0.0)
        if thing.kind == "granular":
            return _shared(metres, PILE_WEIGHT, STRAYS)
        return _shared(np.concatenate([metres.max(axis=-1, keepdims=True), metres.mean(axis=-1, keepdims=True)], -1))

    def pull(self, table: Table) -> Pull:
        group, places = self._group(table, table.points), _handles(table, self.object, table.points, False)
        middle = group.mean(axis=0)
        if self.area.is_path:
            return Pull(places, self.area.nearest_on_path(places))
        heart, depth = self.area.heart
        shrink = min(1.0, 0.7 * depth / (lengths(group - middle).max() + 1e-9))
        return Pull(places, (middle if self.floating else heart) + shrink * (places - middle))


@dataclass(frozen=True)
class Outside(Aim):
    """All of an object lies outside an area."""

    area: Area

    def excess(self, table: Table, states: Floats) -> Excess:
        thing, points = table.by_id[self.object], table.of(self.object, states)
        if thing.is_polygon:
            points = np.concatenate([points, (points + np.roll(points, 1, -2)) / 2, points.mean(-2, keepdims=True)], -2)
        metres = thing.radius + 0.003 - self.area.distance(points)
        return _shared(metres, PILE_WEIGHT) if thing.kind == "granular" else _shared(metres.max(-1, keepdims=True))

    def pull(self, table: Table) -> Pull:
        thing, places = table.by_id[self.object], _handles(table, self.object, table.points, False)
        size = float(lengths(thing.points - places[0]).max()) if thing.is_polygon else thing.radius
        outward = self.area.gradient(places + 1e-4)
        return Pull(places, places + outward * np.maximum(size + 0.015 - self.area.distance(places), 0)[:, None])


@dataclass(frozen=True)
class Cover(Aim):
    """A pile leaves no part of a path further than `tolerance` from a grain."""

    path: Floats
    tolerance: float

    def _gaps(self, table: Table, states: Floats) -> tuple[Floats, Floats]:
        stations = resample(self.path, int(np.clip(arc_length(self.path) / 0.03, 3, 16)))
        return stations, lengths(table.of(self.object, states)[..., None, :, :] - stations[:, None])

    def excess(self, table: Table, states: Floats) -> Excess:
        return _shared(self._gaps(table, states)[1].min(axis=-1) - self.tolerance)

    def pull(self, table: Table) -> Pull:
        stations, gaps = self._gaps(table, table.points)
        return Pull(table.by_id[self.object].points[gaps.argmin(axis=-1)], stations)


@dataclass(frozen=True)
class Unmixed(Aim):
    """A piece's centre is `distance` from those of `others`. This keeps a sort from burying it in the wrong group."""

    others: tuple[str, ...]
    distance: float

    def _away(self, table: Table, states: Floats) -> Floats:
        centres = np.stack([table.centre(name, states) for name in self.others], axis=-2)
        return table.centre(self.object, states)[..., None, :] - centres

    def excess(self, table: Table, states: Floats) -> Excess:
        metres = np.maximum(self.distance - lengths(self._away(table, states)), -0.03)
        return Excess(metres, np.ones(len(self.others)))

    def pull(self, table: Table) -> Pull:
        away, centre = self._away(table, table.points), table.centre(self.object, table.points)
        out = np.maximum(self.distance / (lengths(away) + 1e-9) - 1, 0) @ away
        return Pull(centre[None], centre[None] + 2 * out)
