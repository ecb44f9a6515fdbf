"""The movable objects of a scene as one array of points, which is the state that dynamics and costs share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from keyplan.core.arrays import Floats, Ints
from keyplan.core.polygons import cross
from keyplan.core.scene import SceneObject


def centre_blend(thing: SceneObject) -> Floats:
    """Weights over an object's points that give its centre, wherever it moves."""
    if not thing.is_polygon:
        return np.full(len(thing.points), 1 / len(thing.points))
    here, count = thing.points - thing.points.mean(axis=0), len(thing.points)
    fans = cross(here, here[np.arange(1, count + 1) % count])
    blend: Floats = (fans + fans[np.arange(count) - 1]) / (3 * fans.sum() + 1e-18) + 1 / (3 * count)
    return blend


@dataclass(frozen=True)
class Table:
    """A state is (P, 2): the objects' `points`, one after another. Leading axes are a batch."""

    objects: Sequence[SceneObject]

    @cached_property
    def points(self) -> Floats:
        return np.ascontiguousarray(np.concatenate([np.zeros((0, 2)), *(thing.points for thing in self.objects)]))

    @cached_property
    def spans(self) -> dict[str, slice]:
        ends = np.cumsum([len(thing.points) for thing in self.objects]).tolist()
        return {thing.id: slice(end - len(thing.points), end) for thing, end in zip(self.objects, ends, strict=True)}

    @cached_property
    def by_id(self) -> dict[str, SceneObject]:
        return {thing.id: thing for thing in self.objects}

    @cached_property
    def owners(self) -> Ints:
        """For each point, the index of its object."""
        return np.repeat(np.arange(len(self.objects)), [len(thing.points) for thing in self.objects])

    def of(self, object_id: str, states: Floats) -> Floats:
        """One object's points in each state."""
        return states[..., self.spans[object_id], :]

    def centre(self, object_id: str, states: Floats) -> Floats:
        centre: Floats = self.centre_blends[object_id] @ self.of(object_id, states)
        return centre

    @cached_property
    def centre_blends(self) -> dict[str, Floats]:
        return {thing.id: centre_blend(thing) for thing in self.objects}

    @cached_property
    def centres(self) -> dict[str, Floats]:
        return {thing.id: self.centre(thing.id, self.points) for thing in self.objects}

    def indices(self, ids: Iterable[str]) -> Ints:
        return np.array([i for name in ids for i in range(self.spans[name].start, self.spans[name].stop)], np.int64)

    def at(self, state: Floats) -> "Table":
        """The same objects, moved to a state."""
        return Table([thing.model_copy(update={"points": state[self.spans[thing.id]]}) for thing in self.objects])
