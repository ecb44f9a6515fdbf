"""Chooses the next push: MPPI over the sweep, then the learned models and other physics on the best few."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.setup import Tool
from keyplan.core.view import View
from keyplan.dynamics.bodies import Conditions
from keyplan.dynamics.device import CPU, Device, search_device
from keyplan.dynamics.models import Models
from keyplan.dynamics.predictor import Predictor, physics_of
from keyplan.dynamics.sweep import STEP
from keyplan.dynamics.variants import FACTORS, scaled
from keyplan.planners.aims import Straight
from keyplan.planners.attempts import Leeway, add_travel, fit_all, leeway, try_all
from keyplan.planners.checks import GAIN, STATE, judge, pick_finalists, vary
from keyplan.planners.cost import Prices, costs_of, sheet_for
from keyplan.planners.mppi import Candidates, optimise
from keyplan.planners.objective import Objective
from keyplan.planners.ploughing import ploughs, shortlist
from keyplan.planners.proposals import perturb, propose

KEEP_FORBIDDEN = 0.008
KEEP_BYSTANDER = 0.004
INSET = 0.006
"""Metres kept from what must not be touched, from what should stay put, and from the workspace's edge."""
COARSE_BOARD, COARSE_STICK = 0.01, 0.005
"""The longest steps of a quick search's sweep. Ropes and grains slip past a stick in a longer one."""
PATIENCE = 0.02
"""A quick search ends a stroke whose cost has risen by this much."""


class Effort(NamedTuple):
    proposals: int
    """For one object; up to three times as many are made where there are several to move."""
    rounds: tuple[int, ...]
    finalists: int
    enough: tuple[float, float]
    """A push is good if it gains this share of the shortfall, or this many metres."""
    quick: bool = False
    """Whether to rank by a coarse sweep alone, and to try other physics only on ropes or near something unsafe."""
    landing: float = 0.005
    """The clearance with which the tool comes down."""
    disturbance: float | None = None
    """The price of moving a bystander; None if they are not to be touched."""
    swept: int | None = None
    """How many of the proposals to sweep, where a board's plain ploughing can choose them."""


EFFORTS = (
    Effort(400, (), 1, (0.25, 0.06), quick=True, landing=0.007, swept=3),
    Effort(24, (8, 6), 3, (0.2, 0.04), quick=True, landing=0.007),
    Effort(64, (24, 16), 4, (0.1, 0.01), quick=True, landing=0.007),
    Effort(96, (48, 24), 8, (0.06, 0.006)),
    Effort(96, (48, 24), 8, (0.04, 0.004), disturbance=0.25),
    Effort(128, (64, 32), 12, (0.02, 0.002), disturbance=0.02),
)
"""Tried in order, until one finds a good push."""
USUAL = 100
"""Beyond this many points, a push reaches only a portion of the table, and less is asked of it."""
LOOKS_AHEAD = 3
"""Searches two pushes deep, after those, before the planner gives up."""


class Choice(NamedTuple):
    stroke: Floats
    state: Floats
    gain: float
    """The expected fall in cost."""


@dataclass(frozen=True)
class Search:
    """From its proposals to its verdicts, all stays on the `device`."""

    models: Models
    objective: Objective
    tool: Tool
    view: View
    effort: Effort = EFFORTS[1]
    device: Device = field(default_factory=search_device)

    @cached_property
    def predictor(self) -> Predictor:
        """Its first conditions are the models' own. The others have other physics, and keep half the distances."""
        objective, (x0, x1), (y0, y1) = self.objective, self.view.workspace.x, self.view.workspace.y
        fenced = {thing.id: KEEP_FORBIDDEN for thing in objective.forbidden}
        if self.effort.disturbance is None:
            fenced |= {thing.id: KEEP_BYSTANDER for thing in objective.bystanders}
        fixed = [thing for thing in objective.forbidden if not thing.movable]
        things = [*objective.table.objects, *fixed]
        physics, keep = physics_of(self.models, things), [fenced.get(thing.id, 0.0) for thing in things]
        conditions = [Conditions(physics, keep, (x0 + INSET, y0 + INSET, x1 - INSET, y1 - INSET))]
        for factors in FACTORS:
            other = {one: scaled(one, factors) for one in set(physics)}
            conditions.append(Conditions([other[one] for one in physics], [k / 2 for k in keep], (x0, y0, x1, y1)))
        return Predictor(self.models, objective.table, self.tool, fixed, conditions, self.device)

    @cached_property
    def _host_prices(self) -> Prices:
        return self.objective.prices(self.effort.disturbance or 1.0)

    @cached_property
    def _prices(self) -> Prices:
        return self.device.put(self._host_prices)

    @cached_property
    def _leeway(self) -> Leeway:
        return self.device.put(leeway(self.view, self.effort.landing))

    def cost(self, states: Floats) -> Floats:
        """Of (M, P, 2) states on the host."""
        return costs_of(self._host_prices, states, CPU)

    def fitted(self, strokes: Floats) -> Floats:
        """Each begun where it lands clear and cut to end in the workspace; of length NaN if it cannot be."""
        strokes, (workers, work) = self.device.put(strokes.copy()), self.predictor.work(len(strokes))
        self.device.launch(fit_all, workers, self.predictor.bodies, work, self._leeway, strokes)
        return self.device.get(strokes)

    def landed(self, strokes: Floats) -> Floats:
        """Those that can be made, as they can be made."""
        strokes = self.fitted(strokes)
        usable: Floats = strokes[strokes[:, 3] > 0]
        return usable

    def _states(self, count: int) -> Floats:
        states: Floats = self.device.empty((count, *self.objective.table.points.shape))
        return states

    def _try(self, strokes: Floats, costs: Floats, states: Floats, step: float) -> None:
        workers, work = self.predictor.work(len(strokes))
        table = self.predictor.bodies, work, self._leeway, self._prices, sheet_for(self._prices, self.device, workers)
        patience = PATIENCE if self.effort.quick else math.inf
        self.device.launch(try_all, workers, *table, step, patience, strokes, costs, states)

    def evaluate(self, strokes: Floats, costs: Floats) -> None:
        """Cut each stroke to its best length, and fill in its cost."""
        states = self._states(len(strokes))
        if self.effort.quick:
            self._try(strokes, costs, states, COARSE_BOARD if self.tool.half_width else COARSE_STICK)
        else:
            self._try(strokes, costs, states, STEP)
            self.predictor.correct(strokes, states)
            self.device.launch(add_travel, 1, strokes, costs_of(self._prices, states, self.device), costs)

    def candidates(self, rng: np.random.Generator) -> Candidates:
        many = min(0.75 + 0.25 * len({aim.object for aim in self.objective.unmet}), 3)
        proposals = propose(self.objective, self.tool, round(many * self.effort.proposals), rng)
        return optimise(
            shortlist(proposals, self.objective, self.tool, self.effort.swept) if self.effort.swept else proposals,
            self.evaluate,
            lambda strokes, scale: perturb(strokes, scale, self.tool, rng, self.device),
            self.effort.rounds,
            rng,
            self.device,
        )

    def _judged(self, tried: Floats, states: Floats, always: bool) -> list[Choice]:
        """Those that stay safe, best first. The first run of rows holds the strokes and their swept states."""
        device, predictor, limits = self.device, self.predictor, self._prices.limits
        count, now = len(tried) // len(predictor.conditions), float(self.cost(self.objective.table.points[None])[0])
        device.launch(vary, 1, predictor.bodies, limits, always, states[:count], tried)
        predictor.sweep(tried[count:], states[count:], range(1, len(predictor.conditions)))
        predictor.correct(tried, states)
        costs, verdicts = costs_of(self._prices, states, device), device.empty((count, STATE + 2 * states.shape[1]))
        outcomes = tried, states, costs, verdicts
        device.launch(judge, device.workers(count, 0), predictor.bodies, limits, KEEP_FORBIDDEN, now, *outcomes)
        rows = [row for row in device.get(verdicts) if math.isfinite(row[GAIN])]
        choices = [Choice(row[:GAIN], row[STATE:].reshape(-1, 2), float(row[GAIN])) for row in rows]
        return sorted(choices, key=lambda choice: -choice.gain)

    def check(self, strokes: Floats) -> list[Choice]:
        """The strokes that stay safe under other physics and a slightly misplaced tool, by their mean gain."""
        tried = self.device.put(np.tile(strokes, (len(self.predictor.conditions), 1)))
        states = self._states(len(tried))
        self.predictor.sweep(tried[: len(strokes)], states[: len(strokes)], range(1))
        return self._judged(tried, states, always=True)

    def choices(self, rng: np.random.Generator) -> list[Choice]:
        """Checked pushes that differ from one another, best first."""
        found, count = self.candidates(rng), self.effort.finalists
        tried = self.device.empty((count * len(self.predictor.conditions), 4))
        states = self._states(len(tried))
        self.device.launch(pick_finalists, 1, *found, tried[:count])
        self._try(tried[:count], self.device.empty((count,)), states[:count], STEP)
        return self._judged(tried, states, always=not self.effort.quick or len(self.predictor.bodies.ropes) > 0)


def efforts_for(search: Search) -> list[Effort]:
    """Those that suit a table. With something in the way, the smallest searches waste pushes.

    A rope needs its network to rank strokes, unless a stick only straightens it.
    """
    objective, tool = search.objective, search.tool
    ropes = [aim for aim in objective.aims if objective.table.by_id[aim.object].kind == "rope"]
    plain = all(isinstance(aim, Straight) and not tool.half_width for aim in ropes)
    return [
        effort._replace(quick=effort.quick and plain)
        for effort in EFFORTS[2 if objective.routes else 0 if ploughs(objective, tool) else 1 :]
        if effort.disturbance is None or objective.bystanders
    ]


def next_push(search: Search, rng: np.random.Generator, pause: Callable[[], None]) -> Choice | None:
    """The push to make now, or None if none that is safe helps. `pause` is called between searches."""
    objective, best = search.objective, list[Choice]()
    left, portion = objective.shortfall, min(1.0, USUAL / len(objective.table.points))
    for effort in efforts_for(search):
        pause()
        search = replace(search, effort=effort)
        best = sorted(best + search.choices(rng)[:1], key=lambda choice: -choice.gain)
        if best and best[0].gain >= portion * min(effort.enough[0] * left, effort.enough[1]):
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
        costs = search.device.get(second.candidates(rng).costs)
        if np.isfinite(costs).any():
            further = float(second.cost(first.state[None])[0] - np.nanmin(costs))
            valued.append(first._replace(gain=0.5 * (first.gain + further)))
    return valued
