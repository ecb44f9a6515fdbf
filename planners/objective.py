"""A stage's cost over all particles, in metres, and its test of "holds now"."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.scene import SceneObject
from keyplan.core.setup import Workspace
from keyplan.dynamics.device import CPU
from keyplan.dynamics.predictor import UNBOUNDED, fit_rigid
from keyplan.dynamics.table import Table
from keyplan.planners.aims import STRAY_REACH, Aim, Pull, Within, lengths
from keyplan.planners.areas import Area
from keyplan.planners.cost import FINISH, Prices, costs_of
from keyplan.planners.measures import Measure, Measures, Spots, misses, pack
from keyplan.planners.routes import Route, Terrain
from keyplan.planners.sizes import reach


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

    @cached_property
    def _spots(self) -> Spots:
        return Spots(self.table)

    @cached_property
    def _measured(self) -> list[Measure]:
        return [aim.measure(self._spots) for aim in self.aims]

    @cached_property
    def _measures(self) -> Measures:
        return pack(self._measured, self._spots)

    def _unmet(self, state: Floats, slack: float) -> list[tuple[Aim, Measure, Floats]]:
        """With the metres by which each part is beyond its tolerance."""
        return [
            (aim, one, metres)
            for aim, one, metres in zip(self.aims, self._measured, misses(self._measures, state), strict=True)
            if np.count_nonzero(metres > slack) > one.spare * len(metres) or metres.max() > slack + STRAY_REACH
        ]

    def holds(self, state: Floats, slack: float = 0.0) -> bool:
        return not self._unmet(state, slack)

    @cached_property
    def _unmet_now(self) -> list[tuple[Aim, Measure, Floats]]:
        return self._unmet(self.table.points, 0.0)

    @cached_property
    def unmet(self) -> list[Aim]:
        return [aim for aim, _, _ in self._unmet_now]

    @property
    def worst(self) -> tuple[float, str]:
        """The most metres by which a part of an unmet aim is beyond its tolerance, and its object."""
        return max(((float(metres.max()), aim.object) for aim, _, metres in self._unmet_now), default=(0.0, ""))

    @cached_property
    def shortfall(self) -> float:
        """The part of the present distance that lies beyond tolerance."""
        return sum(float((metres > 0) * (metres + FINISH) @ one.weights) for _, one, metres in self._unmet_now)

    @cached_property
    def bystanders(self) -> list[SceneObject]:
        named = {aim.object for aim in self.aims} | {thing.id for thing in self.forbidden}
        return [thing for thing in self.table.objects if thing.id not in named]

    @cached_property
    def pulls(self) -> list[Pull]:
        return [aim.pull(self.table) for aim in self.aims]

    @cached_property
    def all_pulls(self) -> Pull:
        return Pull(*(np.ascontiguousarray(np.concatenate(part)) for part in zip(*self.pulls, strict=True)))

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
            places = thing.points if thing.kind == "granular" else self.table.centres[aim.object][None]
            if route := terrain.route(places, destination, size):
                routes[aim.object] = route
        return routes

    def _journey(self, object_id: str, maps: dict[str, int]) -> tuple[int, int, int, bool]:
        pile, centre = self.table.by_id[object_id].kind == "granular", self._spots.centres[object_id]
        travellers = self._spots.of(object_id) if pile else range(centre, centre + 1)
        return maps.get(object_id, -1), travellers.start, travellers.stop, pile

    @cached_property
    def _prices(self) -> Prices:
        area, table, maps = self.workspace, self.table, {name: number for number, name in enumerate(self.routes)}
        named, staying = {aim.object for aim in self.aims}, {thing.id for thing in self.bystanders}
        edge, still = (
            np.array([(thing.id in ids) / len(thing.points) for thing in table.objects])[table.owners]
            for ids in (named, staying)
        )
        return Prices(
            measures=self._measures,
            journeys=np.array([self._journey(aim.object, maps) for aim in self.aims], np.int64).reshape(-1, 4),
            detours=np.array([route.extra for route in self.routes.values()] or [np.zeros((1, 1))]),
            limits=np.array((area.x[0], area.y[0], area.x[1], area.y[1]) if area else UNBOUNDED),
            start=table.points,
            edge=edge,
            staying=still,
        )

    def prices(self, disturbance: float) -> Prices:
        """For the distance, plus prices on nearing the edge and, weighted by `disturbance`, on moving bystanders."""
        return self._prices._replace(staying=disturbance * self._prices.staying)

    @property
    def distance(self) -> float:
        """What is left to do."""
        return float(costs_of(self._prices._replace(edge=0 * self._prices.edge), self.table.points[None], CPU)[0])
