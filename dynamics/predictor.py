"""Predicts strokes on one table: the contact sweep, then each material's learned correction."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from keyplan.core.arrays import Floats, Ints
from keyplan.core.polygons import cross
from keyplan.core.scene import SceneObject
from keyplan.core.setup import Tool
from keyplan.dynamics.bodies import Bodies, Conditions, Physics, build_bodies
from keyplan.dynamics.correction import add_residuals
from keyplan.dynamics.device import CPU, Device
from keyplan.dynamics.graphs import Graphs, Subject, build_graphs
from keyplan.dynamics.models import Models
from keyplan.dynamics.networks import residuals
from keyplan.dynamics.sweep import Work, land_all, sweep_all, work_for
from keyplan.dynamics.table import Table

UNBOUNDED = (-1e9, -1e9, 1e9, 1e9)


def directions(strokes: Floats) -> Floats:
    return np.stack([np.cos(strokes[..., 2]), np.sin(strokes[..., 2])], axis=-1)


def stroke_ends(strokes: Floats) -> Floats:
    return strokes[..., :2] + strokes[..., 3:] * directions(strokes)


def stroke_between(start: Floats, end: Floats) -> Floats:
    """Leading axes are a batch."""
    dx, dy = np.moveaxis(end - start, -1, 0)
    return np.stack([start[..., 0], start[..., 1], np.arctan2(dy, dx), np.sqrt(dx**2 + dy**2)], axis=-1)


def fit_rigid(shape: Floats, wanted: Floats, carried: Floats | None = None) -> Floats:
    """`shape` (K, 2) turned and shifted to lie nearest `wanted` (..., K, 2); or `carried`, moved along with it."""
    origin, middle = shape.mean(axis=0), wanted.mean(axis=-2, keepdims=True)
    here, there = shape - origin, wanted - middle
    angle = np.arctan2(cross(here, there).sum(axis=-1), (here * there).sum(axis=(-2, -1)))[..., None, None]
    arms = here if carried is None else carried - origin
    moved: Floats = middle + np.cos(angle) * arms + np.sin(angle) * arms[:, ::-1] * [-1, 1]
    return moved


def carry(thing: SceneObject, moved: Floats, places: Floats) -> Floats:
    """Where (N, 2) places on an object end up when its points go to `moved`."""
    if thing.is_polygon:
        return fit_rigid(thing.points, moved, places)
    nearest = np.linalg.norm(places[:, None] - thing.points, axis=2).argmin(axis=1)
    carried: Floats = places + (moved - thing.points)[nearest]
    return carried


def physics_of(models: Models, things: Sequence[SceneObject]) -> list[Physics]:
    return [models[thing.kind].physics if thing.kind in models else Physics() for thing in things]


@dataclass(frozen=True)
class Predictor:
    """A stroke is a row of start (2), heading and length. Strokes and states are arrays of the `device`.

    `conditions` cover the table's objects and then the `fixed`. Without any: the models' physics, and no fence.
    """

    models: Models
    table: Table
    tool: Tool
    fixed: Sequence[SceneObject] = ()
    conditions: Sequence[Conditions] = ()
    device: Device = CPU

    @cached_property
    def bodies(self) -> Bodies:
        things = [*self.table.objects, *self.fixed]
        conditions = self.conditions or [Conditions(physics_of(self.models, things), [0.0] * len(things), UNBOUNDED)]
        return self.device.put(build_bodies(things, self.tool, conditions))

    def work(self, strokes: int) -> tuple[int, Work]:
        """The number of workers for so many strokes, and their memory."""
        workers = self.device.workers(strokes, len(self.table.points))
        return workers, work_for(self.bodies, self.device, workers)

    def land(self, strokes: Floats, clearance: float) -> None:
        """Begin each stroke far enough back for the tool to come down clear. One with no room gets the length NaN."""
        workers, work = self.work(len(strokes))
        self.device.launch(land_all, workers, self.bodies, work, strokes, clearance)

    def sweep(self, strokes: Floats, states: Floats, conditions: range) -> None:
        """Fill in `states`, with an equal run of the strokes under each of some conditions."""
        (workers, work), each = self.work(len(strokes)), len(strokes) // len(conditions)
        self.device.launch(sweep_all, workers, self.bodies, work, strokes, conditions.start, each, states)

    def swept(self, strokes: Floats, conditions: range = range(1)) -> Floats:
        """(strokes, P, 2): the sweep's state after each stroke, or NaN where it passes a fence or the limits."""
        states: Floats = self.device.empty((len(strokes), *self.table.points.shape))
        self.sweep(strokes, states, conditions)
        return states

    @cached_property
    def _subjects(self) -> dict[str, tuple[Subject, int]]:
        """For each material on the table, with its number of points."""
        subjects = dict[str, tuple[Subject, int]]()
        for kind in dict.fromkeys(thing.kind for thing in self.table.objects):
            things = [thing for thing in self.table.objects if thing.kind == kind]
            subject = Subject(
                before=self.table.points,
                spans=np.array([(self.table.spans[t.id].start, self.table.spans[t.id].stop) for t in things]),
                radii=np.array([thing.radius for thing in things]),
                whole=self.models[kind].material.cohesive,
                rigid=things[0].is_polygon,
                half_width=self.tool.half_width,
                tool_radius=self.tool.radius,
            )
            subjects[kind] = self.device.put(subject), sum(len(thing.points) for thing in things)
        return subjects

    def graphs(self, kind: str, strokes: Floats, swept: Floats) -> tuple[Graphs, Ints]:
        return build_graphs(self.device, *self._subjects[kind], strokes, swept)

    def correct(self, strokes: Floats, states: Floats) -> None:
        """Turn each stroke's swept state into the learned models' prediction."""
        for kind, (subject, _) in self._subjects.items():
            graphs, starts = self.graphs(kind, strokes, states)
            if len(graphs.nodes):
                local = self.device.infer(residuals, self.models[kind].network, graphs)
                workers = self.device.workers(len(states), 0)
                self.device.launch(add_residuals, workers, subject, strokes, starts, graphs.point, local, states)

    def predict(self, strokes: Floats) -> Floats:
        """The swept states, corrected."""
        states = self.swept(strokes)
        self.correct(strokes, states)
        return states
