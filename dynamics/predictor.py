"""Predicts strokes on one table: the contact sweep, then each material's learned correction."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch

from keyplan.core.arrays import Floats, Ints
from keyplan.core.polygons import cross
from keyplan.core.scene import SceneObject
from keyplan.core.setup import Tool, Workspace
from keyplan.dynamics.bodies import SKIN, Bodies, Physics, build_bodies, dressed
from keyplan.dynamics.graphs import Graphs, build_graphs
from keyplan.dynamics.materials import Material
from keyplan.dynamics.models import Models
from keyplan.dynamics.networks import residuals
from keyplan.dynamics.sweep import retreat, sweep
from keyplan.dynamics.table import Table

WORTH_THREADS = 60
"""Metres of stroke times points, from which a sweep is shared among the cores."""
_POOL = ThreadPoolExecutor(torch.get_num_threads(), "sweep")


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


@dataclass(frozen=True)
class Predictor:
    """A stroke is a row of start (2), heading and length.

    `keep` gives the distance to keep from each `fixed` object, and from any movable one that must not be touched.
    """

    models: Models
    table: Table
    tool: Tool
    fixed: Sequence[SceneObject] = ()
    keep: Mapping[str, float] = field(default_factory=dict)
    workspace: Workspace | None = None
    twin: "Predictor | None" = None
    """One with the same table, tool and fixed objects, whose geometry need not be worked out again."""

    @cached_property
    def _geometry(self) -> Bodies:
        return self.twin._geometry if self.twin else build_bodies(self.table.objects, self.fixed, self.tool)

    @cached_property
    def _bodies(self) -> Bodies:
        things = [*self.table.objects, *self.fixed]
        physics = [self.models[thing.kind].physics if thing.kind in self.models else Physics() for thing in things]
        return dressed(self._geometry, physics, [self.keep.get(thing.id, 0.0) for thing in things])

    @cached_property
    def _face(self) -> tuple[Bodies, float]:
        """The bodies with a board as its front face, which has sharp corners, and how far ahead that face is."""
        radius = self._bodies.radius.copy()
        radius[0] = min(radius[0], SKIN) if self.tool.half_width else radius[0]
        return self._bodies._replace(radius=radius), self.tool.radius - radius[0]

    def land(self, strokes: Floats, clearance: float) -> Floats:
        """The strokes, begun far enough back for the tool to come down clear. Those with no room become NaN."""
        back = retreat(self._bodies, np.ascontiguousarray(strokes), clearance)
        back[np.isinf(back)] = np.nan
        starts = strokes[:, :2] - back[:, None] * directions(strokes)
        return np.column_stack([starts, strokes[:, 2], strokes[:, 3] + back])

    def sweep(self, strokes: Floats, every_stop: bool = False) -> tuple[Floats, Ints, Floats]:
        """States, with each one's stroke and length. Nothing is returned from past a fence or the workspace's edge."""
        area = self.workspace
        limits = np.concatenate([area.low, area.high]) if area else np.array([-1e9, -1e9, 1e9, 1e9])
        face, ahead = self._face
        strokes = np.column_stack([strokes[:, :2] + ahead * directions(strokes), strokes[:, 2:]])
        if strokes[:, 3].sum() * len(face.points) < WORTH_THREADS:
            return sweep(face, strokes, limits, every_stop)
        shares = np.array_split(np.arange(len(strokes)), min(len(strokes), 2 * torch.get_num_threads()))
        states, owners, gone = zip(
            *_POOL.map(lambda own: sweep(face, strokes[own], limits, every_stop), shares), strict=True
        )
        owners = tuple(own[index] for own, index in zip(shares, owners, strict=True))
        return np.concatenate(states), np.concatenate(owners), np.concatenate(gone)

    def graphs(self, material: Material, strokes: Floats, swept: Floats) -> Graphs:
        things = [thing for thing in self.table.objects if thing.kind == material.kind]
        spans = np.array([[self.table.spans[thing.id].start, self.table.spans[thing.id].stop] for thing in things])
        radii, tool = np.array([thing.radius for thing in things]), np.array([self.tool.half_width, self.tool.radius])
        return build_graphs(
            self.table.points, swept, np.ascontiguousarray(strokes), spans, radii, material.cohesive, tool
        )

    def correct(self, strokes: Floats, swept: Floats) -> Floats:
        """The learned models' prediction, given each stroke's swept state."""
        states, ahead, touched = swept.copy(), directions(strokes), set()
        for kind in {thing.kind for thing in self.table.objects}:
            graphs = self.graphs(self.models[kind].material, strokes, swept)
            if not len(graphs.nodes):
                continue
            with torch.inference_mode():
                local = residuals(self.models[kind].network, graphs).cpu().numpy()
            forward = ahead[graphs.state]
            states[graphs.state, graphs.point] += local[:, :1] * forward + local[:, 1:] * forward[:, ::-1] * [-1, 1]
            touched.update(self.table.owners[np.unique(graphs.point)].tolist())
        for thing in (self.table.objects[i] for i in touched):
            if thing.is_polygon:
                span = self.table.spans[thing.id]
                states[:, span] = fit_rigid(thing.points, states[:, span])
        return states

    def swept(self, strokes: Floats) -> Floats:
        """(strokes, P, 2): the sweep's state after each whole stroke, or NaN where it trespasses."""
        states = np.full((len(strokes), *self.table.points.shape), np.nan)
        reached, allowed, _ = self.sweep(strokes)
        states[allowed] = reached
        return states

    def predict(self, strokes: Floats) -> Floats:
        """The same, corrected by the learned models."""
        states = self.swept(strokes)
        allowed = np.isfinite(states).all(axis=(1, 2))
        states[allowed] = self.correct(strokes[allowed], states[allowed])
        return states
