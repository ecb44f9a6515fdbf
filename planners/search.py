"""Chooses the next push: MPPI over the learned models, then a check of the best few against other physics."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from keyplan.core.arrays import Floats, Mask
from keyplan.core.polygons import signed_distance
from keyplan.core.setup import Tool, Workspace
from keyplan.core.view import View
from keyplan.dynamics.models import Models
from keyplan.dynamics.predictor import Predictor, directions, stroke_ends
from keyplan.dynamics.variants import variants
from keyplan.planners.mppi import Candidates, optimise
from keyplan.planners.objective import Objective
from keyplan.planners.proposals import LONGEST, perturb, propose

KEEP_FORBIDDEN = 0.008
KEEP_BYSTANDER = 0.004
INSET = 0.006
"""Metres kept from what must not be touched, from what should stay put, and from the workspace's edge."""
TRAVEL = 0.004
"""The cost of a metre of stroke, which only breaks ties."""
DISTINCT = 0.006
"""Metres by which the ends of the strokes that are checked must differ."""
MISPLACED = 0.0015
"""How far aside the tool may be, against an object, when a push is checked."""


class Effort(NamedTuple):
    proposals: int
    """For one object; up to three times as many are made where there are several to move."""
    rounds: tuple[int, ...]
    landing: float
    """The clearance with which the tool comes down."""
    disturbance: float | None
    """The price of moving a bystander; None if they are not to be touched."""
    finalists: int
    enough: tuple[float, float]
    """A push is good if it gains this share of the shortfall, or this many metres."""


EFFORTS = (
    Effort(24, (12, 6), 0.007, None, 3, (0.5, 0.12)),
    Effort(56, (32, 16), 0.007, None, 6, (0.1, 0.01)),
    Effort(96, (48, 24), 0.005, None, 8, (0.06, 0.006)),
    Effort(96, (48, 24), 0.005, 0.25, 8, (0.04, 0.004)),
    Effort(128, (64, 32), 0.005, 0.02, 12, (0.02, 0.002)),
)
"""Tried in order, until one finds a good push."""
LOOKS_AHEAD = 3
"""Searches two pushes deep, after those, before the planner gives up."""


class Choice(NamedTuple):
    stroke: Floats
    state: Floats
    gain: float
    """The expected fall in cost."""


@dataclass(frozen=True)
class Search:
    models: Models
    objective: Objective
    tool: Tool
    view: View
    effort: Effort = EFFORTS[0]

    def _predictor(self, models: Models, caution: float, twin: Predictor | None = None) -> Predictor:
        objective, area = self.objective, self.view.workspace
        keep = {thing.id: KEEP_FORBIDDEN * caution for thing in objective.forbidden}
        if self.effort.disturbance is None:
            keep |= {thing.id: KEEP_BYSTANDER * caution for thing in objective.bystanders}
        (x0, y0), (x1, y1) = area.low + INSET * (2 * caution - 1), area.high - INSET * (2 * caution - 1)
        fixed = [thing for thing in objective.forbidden if not thing.movable]
        return Predictor(models, objective.table, self.tool, fixed, keep, Workspace(x=(x0, x1), y=(y0, y1)), twin)

    @cached_property
    def predictor(self) -> Predictor:
        return self._predictor(self.models, 1.0)

    def cost(self, states: Floats) -> Floats:
        return self.objective.cost(states, self.effort.disturbance or 1.0)

    def fitted(self, strokes: Floats) -> Floats:
        """Each begun where it lands clear, and cut to end in the workspace; NaN if it starts outside or out of view."""
        strokes = self.predictor.land(strokes, self.effort.landing)
        low, high = self.view.workspace.low + 0.002, self.view.workspace.high - 0.002
        starts, pixels, ahead = strokes[:, :2], self.view.to_pixel(strokes[:, :2]), directions(strokes)
        room = (np.where(ahead > 0, high, low) - starts) / np.where(ahead == 0, -1e-12, ahead)
        strokes[:, 3] = np.minimum(np.minimum(strokes[:, 3], room.min(axis=1)), LONGEST)
        inside = ((low < starts) & (starts < high) & (pixels >= 0) & (pixels <= np.subtract(self.view.size, 1))).all(1)
        strokes[~(inside & (strokes[:, 3] > 0.002))] = np.nan
        return strokes

    def landed(self, strokes: Floats) -> Floats:
        """Those that can be made, as they can be made."""
        strokes = self.fitted(strokes)
        usable: Floats = strokes[np.isfinite(strokes).all(axis=1)]
        return usable

    def evaluate(self, strokes: Floats) -> Candidates:
        """Each stroke cut to its best length, with the cost of the learned models' prediction."""
        strokes = self.landed(strokes)
        states, owners, gone = self.predictor.sweep(strokes, every_stop=True)
        order = np.lexsort((self.cost(states) + TRAVEL * gone, owners))
        best = order[np.unique(owners[order], return_index=True)[1]]
        strokes = np.column_stack([strokes[owners[best], :3], gone[best]])
        return Candidates(strokes, self.cost(self.predictor.correct(strokes, states[best])) + TRAVEL * gone[best])

    def candidates(self, rng: np.random.Generator) -> Candidates:
        many = min(0.75 + 0.25 * len({aim.object for aim in self.objective.unmet}), 3)
        proposals = propose(self.objective, self.tool, round(many * self.effort.proposals), rng)
        return optimise(
            proposals, self.evaluate, lambda some, scale: perturb(some, scale, self.tool, rng), self.effort.rounds, rng
        )

    def _compliant(self, states: Floats) -> Mask:
        """Whether predicted states leave all that moved in the workspace, and out of what is forbidden."""
        area, moved = self.view.workspace, np.abs(states - self.objective.table.points).max(axis=-1) > 0.001
        began = self.objective.table.points
        bad = ((states < np.minimum(area.low, began - 0.004)) | (states > np.maximum(area.high, began + 0.004))).any(-1)
        for thing in self.objective.forbidden:
            if thing.is_polygon:
                bad |= signed_distance(states, thing.points) < np.minimum(signed_distance(began, thing.points), 0.002)
        compliant: Mask = np.isfinite(states).all(axis=(1, 2)) & ~(bad & moved).any(axis=1)
        return compliant

    def check(self, strokes: Floats) -> list[Choice]:
        """The strokes that stay safe under other physics and a slightly misplaced tool, by their mean gain."""
        predictors = [self.predictor, *(self._predictor(one, 0.5, self.predictor) for one in variants(self.models))]
        tried = np.tile(strokes, (len(predictors), 1, 1))
        aside = MISPLACED * np.array([0, *((-1) ** number for number in range(len(predictors) - 1))])
        tried[..., :2] += aside[:, None, None] * directions(strokes)[:, ::-1] * [-1, 1]
        outcomes = np.array([one.swept(own) for one, own in zip(predictors, tried, strict=True)])
        allowed = np.isfinite(outcomes).all(axis=(0, 2, 3))
        shape = (len(predictors), int(allowed.sum()))
        states = self.predictor.correct(np.concatenate(tried[:, allowed]), np.concatenate(outcomes[:, allowed]))
        safe, strokes = self._compliant(states).reshape(shape).all(axis=0), strokes[allowed]
        costs = self.cost(states).reshape(shape).mean(axis=0) + TRAVEL * strokes[:, 3]
        gains, states = (self.cost(self.objective.table.points[None])[0] - costs)[safe], states[: len(strokes)]
        choices = [Choice(*row) for row in zip(strokes[safe], states[safe], gains.tolist(), strict=True)]
        return sorted(choices, key=lambda choice: -choice.gain)

    def choices(self, rng: np.random.Generator) -> list[Choice]:
        """Checked pushes that differ from one another, best first."""
        return self.check(_distinct(self.candidates(rng).actions, self.effort.finalists, DISTINCT))


def _distinct(strokes: Floats, count: int, apart: float) -> Floats:
    ends, kept = np.column_stack([strokes[:, :2], stroke_ends(strokes)]), list[int]()
    free = np.ones(len(strokes), bool)
    while free.any() and len(kept) < count:
        kept.append(int(free.argmax()))
        free &= np.linalg.norm(ends - ends[kept[-1]], axis=1) > apart * len(kept) ** 0.5
    return strokes[kept]


def next_push(search: Search, rng: np.random.Generator, pause: Callable[[], None]) -> Choice | None:
    """The push to make now, or None if none that is safe helps. `pause` is called between searches."""
    objective, best = search.objective, list[Choice]()
    left = objective.shortfall
    for effort in EFFORTS:
        if effort.disturbance is not None and not objective.bystanders:
            break
        pause()
        search = replace(search, effort=effort)
        best = sorted(best + search.choices(rng)[:1], key=lambda choice: -choice.gain)
        if best and best[0].gain >= min(effort.enough[0] * left, effort.enough[1]):
            return best[0]
    for _ in range(LOOKS_AHEAD):
        best = sorted(best + _two_ahead(search, rng, pause), key=lambda choice: -choice.gain)
        if best and best[0].gain > max(0.02 * min(left, 0.1), 2e-4):
            return best[0]
    return None


def _two_ahead(search: Search, rng: np.random.Generator, pause: Callable[[], None]) -> list[Choice]:
    """First pushes that may even lose ground, valued at half of what they and the best second push gain together."""
    objective, valued = search.objective, []
    strokes = search.landed(propose(objective, search.tool, 64, rng))
    strokes[:, 3] *= rng.uniform(0.4, 1.6, len(strokes))
    firsts = [c for c in search.check(search.landed(strokes)) if np.abs(c.state - objective.table.points).max() > 0.015]
    for first in firsts[:24:2]:
        pause()
        after = replace(objective, table=objective.table.at(first.state))
        second = replace(search, objective=after, effort=search.effort._replace(proposals=24, rounds=(12,)))
        if len(costs := second.candidates(rng).costs):
            further = float(second.cost(first.state[None])[0] - costs[0])
            valued.append(first._replace(gain=0.5 * (first.gain + further)))
    return valued
