"""Aims: the parts of a goal, fixed on the table. Each says how to measure its miss, and where to pull."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.polygons import arc_length, centroid, resample
from keyplan.core.setup import Workspace
from keyplan.dynamics.table import Table
from keyplan.planners import measures
from keyplan.planners.areas import Area
from keyplan.planners.cost import PILE_WEIGHT
from keyplan.planners.measures import Measure, Spots

STRAYS = 0.03
"""The share of a pile that may lie just outside its place, by at most STRAY_REACH metres."""
STRAY_REACH = 0.015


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
    def measure(self, spots: Spots) -> Measure: ...

    @abstractmethod
    def pull(self, table: Table) -> Pull: ...


def _shared(parts: int, weight: float = 1.0) -> list[float]:
    return [weight / parts] * parts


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

    def measure(self, spots: Spots) -> Measure:
        first, own = spots.count, spots.of(self.object)
        for row in self.blend:
            spots.blend((own.start + row.nonzero()[0]).tolist(), row[row.nonzero()].tolist())
        pinned = range(first, spots.count)
        return Measure(measures.PINS, pinned, spots.zero, _shared(len(pinned)), [self.tolerance], self.targets)

    def pull(self, table: Table) -> Pull:
        return Pull(self.blend @ table.by_id[self.object].points, self.targets)


@dataclass(frozen=True)
class Pose(Aim):
    """A rigid object lies on a target outline, within `tolerance` metres and `turn_tolerance` radians."""

    target: Floats
    tolerance: float
    turn_tolerance: float

    def measure(self, spots: Spots) -> Measure:
        goal = centroid(self.target)
        sizes = *goal, self.tolerance, self.turn_tolerance, max(float(lengths(self.target - goal).mean()), 0.05)
        return Measure(measures.POSE, spots.of(self.object), spots.centres[self.object], [1, 1], sizes, self.target)

    def pull(self, table: Table) -> Pull:
        return Pull(table.by_id[self.object].points, self.target)


@dataclass(frozen=True)
class Straight(Aim):
    """A rope lies along any straight line. While it is bent, it counts against it if that line would not fit."""

    workspace: Workspace

    def measure(self, spots: Spots) -> Measure:
        own, length = spots.of(self.object), arc_length(spots.table.by_id[self.object].points)
        sizes = *self.workspace.low, *self.workspace.high, length, min(max(0.038 * length, 0.008), 0.03)
        return Measure(measures.STRAIGHT, own, spots.zero, [1, 1, 0.5, *_shared(len(own), 0.5)], sizes)

    def pull(self, table: Table) -> Pull:
        points = table.by_id[self.object].points
        direction = best_direction(points)
        half = direction * arc_length(points) / 2 * np.copysign(1, (points[-1] - points[0]) @ direction)
        return Pull(points, points.mean(axis=0) + np.linspace(-half, half, len(points)))


def _handles(table: Table, object_id: str) -> Floats:
    """A piece's centre, or all the points of anything else."""
    thing = table.by_id[object_id]
    return table.centres[object_id][None] if thing.is_polygon else thing.points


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

    def measure(self, spots: Spots) -> Measure:
        thing, area = spots.table.by_id[self.object], self.area
        own = spots.of(self.object) if self.whole else spots.handles(self.object)
        origin = spots.middle(self.group) if self.floating else spots.zero
        sizes = area.filled, 1, (thing.radius + 0.002 if self.whole else 0.0) - area.radius
        if thing.kind == "granular":
            weights = _shared(len(own), PILE_WEIGHT)
            return Measure(measures.EACH_IN_AREA, own, origin, weights, sizes, area.points, STRAYS)
        return Measure(measures.ALL_IN_AREA, own, origin, _shared(2), sizes, area.points)

    def pull(self, table: Table) -> Pull:
        group, places = np.concatenate([_handles(table, name) for name in self.group]), _handles(table, self.object)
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

    def measure(self, spots: Spots) -> Measure:
        thing, own, area = spots.table.by_id[self.object], spots.of(self.object), self.area
        sizes = area.filled, -1, thing.radius + 0.003 + area.radius
        if thing.kind == "granular":
            return Measure(measures.EACH_IN_AREA, own, spots.zero, _shared(len(own), PILE_WEIGHT), sizes, area.points)
        if thing.is_polygon:
            own = spots.means([*([spot] for spot in own), *([own[i - 1], own[i]] for i in range(len(own))), own])
        return Measure(measures.ALL_IN_AREA, own, spots.zero, [1, 0], sizes, area.points)

    def pull(self, table: Table) -> Pull:
        thing, places = table.by_id[self.object], _handles(table, self.object)
        size = float(lengths(thing.points - places[0]).max()) if thing.is_polygon else thing.radius
        outward = self.area.gradient(places + 1e-4)
        return Pull(places, places + outward * np.maximum(size + 0.015 - self.area.distance(places), 0)[:, None])


@dataclass(frozen=True)
class Cover(Aim):
    """A pile leaves no part of a path further than `tolerance` from a grain."""

    path: Floats
    tolerance: float

    @property
    def _stations(self) -> Floats:
        return resample(self.path, int(np.clip(arc_length(self.path) / 0.03, 3, 16)))

    def measure(self, spots: Spots) -> Measure:
        own, stations = spots.of(self.object), self._stations
        return Measure(measures.COVER, own, spots.zero, _shared(len(stations)), [self.tolerance], stations)

    def pull(self, table: Table) -> Pull:
        grains, stations = table.by_id[self.object].points, self._stations
        return Pull(grains[lengths(grains - stations[:, None]).argmin(axis=-1)], stations)


@dataclass(frozen=True)
class Unmixed(Aim):
    """A piece's centre is `distance` from those of `others`. This keeps a sort from burying it in the wrong group."""

    others: tuple[str, ...]
    distance: float

    def measure(self, spots: Spots) -> Measure:
        others = spots.means([[spots.centres[name]] for name in self.others])
        return Measure(measures.AWAY, others, spots.centres[self.object], [1] * len(others), [self.distance])

    def pull(self, table: Table) -> Pull:
        centre = table.centres[self.object]
        away = centre - np.array([table.centres[name] for name in self.others])
        out = np.maximum(self.distance / (lengths(away) + 1e-9) - 1, 0) @ away
        return Pull(centre[None], centre[None] + 2 * out)
