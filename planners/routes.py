"""How far round an object must go. This is the planner's look ahead: it prices all the pushes still to come."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import map_coordinates
from skimage.graph import MCP_Geometric

from keyplan.core.arrays import Floats, Ints
from keyplan.core.setup import Workspace
from keyplan.planners.areas import Area

CELL = 0.01
FORBIDDEN, NEAR, CROWDED = 12.0, 0.5, 2.0
"""The extra cost of a metre through what must not be touched, just beside it, and through what should stay put."""


@dataclass(frozen=True)
class Route:
    """The cheapest way to one destination, from anywhere on a grid over the workspace."""

    origin: Floats
    destination: Floats
    extra: Floats
    """Metres more than on an empty table."""
    onward: Ints
    """The offset of the next cell on the way."""

    def waypoints(self, places: Floats, cells_ahead: Floats) -> Floats:
        """Where the way from each of (N, 2) places has got to, so many cells on."""
        cells = np.clip(((places - self.origin) / CELL).round(), 0, np.array(self.extra.shape) - 1).astype(int)
        for step in range(int(cells_ahead.max())):
            cells += self.onward[cells[:, 0], cells[:, 1]] * (step < cells_ahead)[:, None]
        reached: Floats = self.origin + cells * CELL
        return reached


class Terrain:
    """The clearance of every cell from what must not be touched, and from what should stay put."""

    def __init__(self, workspace: Workspace, forbidden: Sequence[Area], bystanders: Sequence[Area]) -> None:
        self.origin = workspace.low
        axes = (np.arange(low, high + CELL, CELL) for low, high in (workspace.x, workspace.y))
        self.grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        self.forbidden, self.crowd = self._clearance(forbidden), self._clearance(bystanders)
        self.edge = np.minimum(self.grid - workspace.low, workspace.high - self.grid).min(axis=-1)

    def _clearance(self, areas: Sequence[Area]) -> Floats:
        clearance = np.full(self.grid.shape[:2], 1.0)
        for area in areas:
            low = np.maximum((area.points.min(axis=0) - 0.2 - self.origin) / CELL, 0).astype(int)
            high = np.maximum((area.points.max(axis=0) + 0.2 - self.origin) / CELL, 0).astype(int)
            near = np.s_[low[0] : high[0], low[1] : high[1]]
            clearance[near] = np.minimum(clearance[near], area.distance(self.grid[near]))
        return clearance

    def route(self, places: Floats, destination: Floats, size: float) -> Route | None:
        """For something of radius `size` at some places; None where its straight way is free."""
        price = FORBIDDEN * np.clip((size + 0.015 - self.forbidden) / CELL, 0, 1)
        price += NEAR * np.clip((size + 0.06 - self.forbidden) / 0.045, 0, 1)
        price += CROWDED * np.clip((size + 0.01 - self.crowd) / CELL, 0, 1)
        way = np.moveaxis((np.linspace(places, destination, 48) - self.origin) / CELL, -1, 0)
        if not map_coordinates(price, way, order=0, mode="nearest").any():
            return None
        price += CROWDED * np.clip((size + 0.02 - self.edge) / 0.02, 0, 1)
        goal = np.clip(((destination - self.origin) / CELL).round(), 0, np.array(price.shape) - 1).astype(int)
        search = MCP_Geometric(1 + price)
        costs, previous = search.find_costs([tuple(goal)])
        sides = np.sort(np.abs(np.moveaxis(np.indices(price.shape), 0, -1) - goal), axis=-1)
        empty = sides[..., 1] + (np.sqrt(2) - 1) * sides[..., 0]
        onward = np.where((previous >= 0)[..., None], -np.asarray(search.offsets)[np.maximum(previous, 0)], 0)
        return Route(self.origin, destination, (costs - empty) * CELL, onward)
