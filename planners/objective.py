"""A stage's cost over all particles, in metres, and its test of "holds now"."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.scene import SceneObject
from keyplan.core.setup import Workspace
from keyplan.dynamics.predictor import fit_rigid
from keyplan.dynamics.table import Table
from keyplan.planners.aims import PILE_WEIGHT, STRAY_REACH, Aim, Pull, Within, lengths
from keyplan.planners.areas import Area
from keyplan.planners.routes import Route, Terrain
from keyplan.planners.sizes import reach

COMFORT = 0.005
"""The cost keeps falling steeply until an aim is met with this many metres to spare."""
FINISH = 0.015
"""What it is worth to meet an aim, beyond the distance gained."""
EDGE = 0.025
"""Nearer than this to the workspace's edge, the tool cannot get behind an object."""


def footprints(thing: SceneObject) -> list[Area]:
    if thing.kind == "granular":
        return [Area(grain[None], thing.radius) for grain in thing.points]
    return [Area(thing.points, thing.radius, filled=thing.is_polygon)]


@dataclass(frozen=True)
class Objective:
    """`forbidden` is all that must not be touched. Movable objects that no aim names are bystanders."""

    aims: Sequence[Aim]
    table: Table
    workspace: Workspace | None = None
    forbidden: Sequence[SceneObject] = field(default=())

    def _met(self, aim: Aim, state: Floats, slack: float) -> bool:
        metres, _, spare = aim.excess(self.table, state[None])
        return bool((metres > slack).mean() <= spare and metres.max() <= slack + STRAY_REACH)

    def holds(self, state: Floats, slack: float = 0.0) -> bool:
        return all(self._met(aim, state, slack) for aim in self.aims)

    @cached_property
    def unmet(self) -> list[Aim]:
        return [aim for aim in self.aims if not self._met(aim, self.table.points, 0.0)]

    @cached_property
    def bystanders(self) -> list[SceneObject]:
        named = {aim.object for aim in self.aims} | {thing.id for thing in self.forbidden}
        return [thing for thing in self.table.objects if thing.id not in named]

    @cached_property
    def pulls(self) -> list[Pull]:
        return [aim.pull(self.table) for aim in self.aims]

    def destinations(self) -> Floats:
        """A state in which each object is where its aims would put it."""
        state = self.table.points.copy()
        for aim, (places, wanted) in reversed(list(zip(self.aims, self.pulls, strict=True))):
            thing = self.table.by_id[aim.object]
            if thing.is_polygon:
                moved = fit_rigid(places, wanted, thing.points)
            else:
                nearness = 1 / (lengths(thing.points[:, None] - places) + 1e-6) ** 3
                moved = thing.points + nearness @ (wanted - places) / nearness.sum(axis=1, keepdims=True)
            state[self.table.spans[aim.object]] = moved
        return state

    def _travellers(self, object_id: str, states: Floats) -> Floats:
        if self.table.by_id[object_id].kind == "granular":
            return self.table.of(object_id, states)
        return self.table.centre(object_id, states)[..., None, :]

    @cached_property
    def routes(self) -> dict[str, Route]:
        """For each object that has something in its way."""
        if not self.workspace or not (self.forbidden or self.bystanders):
            return {}
        forbidden, crowd = ([a for t in things for a in footprints(t)] for things in (self.forbidden, self.bystanders))
        terrain, routes, goal = Terrain(self.workspace, forbidden, crowd), {}, self.destinations()
        for aim in self.unmet:
            if not aim.fixed or aim.object in routes:
                continue
            thing, destination = self.table.by_id[aim.object], self.table.centre(aim.object, goal)
            if isinstance(aim, Within):
                destination = aim.area.heart[0]
            size = reach(thing) * (0.3 if thing.kind == "granular" else 0.85)
            route = terrain.route(self._travellers(aim.object, self.table.points), destination, size)
            if route:
                routes[aim.object] = route
        return routes

    def distance(self, states: Floats) -> Floats:
        """What is left to do in each of (M, P, 2) states."""
        total = np.zeros(len(states))
        for aim in self.aims:
            metres, weights, _ = aim.excess(self.table, states)
            short = np.maximum(metres + COMFORT, 0)
            total += (
                short + 0.1 * np.maximum(metres + 0.03, 0) + FINISH * np.minimum(short / COMFORT / 2, 1)
            ) @ weights
            if route := self.routes.get(aim.object):
                weight = PILE_WEIGHT if self.table.by_id[aim.object].kind == "granular" else 1.0
                detours = route.detour(self._travellers(aim.object, states))
                fade = np.minimum(short / 0.02, 1)
                total += weight * (detours * (fade if fade.shape == detours.shape else fade.max(1)[:, None])).mean(1)
        return total

    @cached_property
    def shortfall(self) -> float:
        """The part of the present distance that lies beyond tolerance."""
        excesses = [aim.excess(self.table, self.table.points[None]) for aim in self.unmet]
        return sum(float(np.where(e.metres[0] > 0, e.metres[0] + FINISH, 0) @ e.weights) for e in excesses)

    def cost(self, states: Floats, disturbance: float) -> Floats:
        """The distance, plus prices on nearing the edge and, weighted by `disturbance`, on moving bystanders."""
        total = self.distance(states)
        if self.workspace:
            points = states[:, self._named]
            inset = np.minimum(points - self.workspace.low, self.workspace.high - points)
            over = np.maximum(EDGE - np.minimum(inset[..., 0], inset[..., 1]), 0)
            total += 0.3 * over @ self._shares[self._named] + 0.6 * over.max(axis=1, initial=0)
        if self.bystanders:
            moved = lengths(states[:, self._staying] - self.table.points[self._staying])
            total += disturbance * (moved + np.minimum(10 * moved, 0.02)) @ self._shares[self._staying]
        return total

    @cached_property
    def _named(self) -> list[int]:
        return list(self.table.indices({aim.object: None for aim in self.aims}))

    @cached_property
    def _staying(self) -> list[int]:
        return list(self.table.indices(thing.id for thing in self.bystanders))

    @cached_property
    def _shares(self) -> Floats:
        shares: Floats = 1 / np.bincount(self.table.owners)[self.table.owners]
        return shares
