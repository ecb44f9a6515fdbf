"""Other ways to choose a push, on the same scenes, cost and landing rule."""

import copy
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch

from keyplan.benchmarks.planner.loop import Chooser
from keyplan.core.arrays import Floats
from keyplan.dynamics.device import CPU
from keyplan.dynamics.predictor import stroke_between, stroke_ends
from keyplan.dynamics.table import Table
from keyplan.planners.aims import lengths
from keyplan.planners.attempts import TRAVEL
from keyplan.planners.search import Search
from keyplan.simulation.trial import Trial
from keyplan.simulation.world import World

REFUSED = 10.0
"""The cost of a stroke that cannot be made."""


def _strokes(ends: Floats) -> Floats:
    return stroke_between(ends[:, :2], ends[:, 2:])


def _outcomes(search: Search, strokes: Floats) -> tuple[Floats, Floats]:
    """Each stroke as it can land, and its predicted state; NaN for one that cannot be made."""
    landed = search.fitted(strokes)
    return landed, search.predictor.predict(landed)


def _costs(search: Search, states: Floats) -> Floats:
    return np.nan_to_num(search.cost(states), nan=REFUSED)


def library_mppi(samples: int, rounds: int, sigma: float, temperature: float = 2e-5) -> Chooser:
    """`pytorch_mppi` over a stroke's two ends, started on the way from what is worst placed to its goal.

    `sigma`, in metres, halves each round. When warmer than the default, it averages across modes and fails.
    """
    from pytorch_mppi import MPPI

    def choose(search: Search, _: Trial, rng: np.random.Generator) -> Floats | None:
        places, wanted = search.objective.all_pulls
        worst = int(lengths(wanted - places).argmax())
        guess = torch.tensor(np.concatenate([places[worst], wanted[worst]]))[None]
        torch.default_generator.manual_seed(int(rng.integers(2**31)))
        for number in range(rounds):
            peer = MPPI(
                lambda _, ends: torch.from_numpy(_outcomes(search, _strokes(ends.numpy()))[1]).flatten(1),
                lambda states, _: torch.from_numpy(_costs(search, states.unflatten(1, (-1, 2)).numpy())),
                search.objective.table.points.size,
                torch.eye(4, dtype=torch.float64) * (sigma * 0.5**number) ** 2,
                num_samples=samples,
                horizon=1,
                lambda_=temperature,
                U_init=guess,
            )
            state = torch.from_numpy(search.objective.table.points.flatten())
            guess = peer.command(state, shift_nominal_trajectory=False)[None]
        landed, states = _outcomes(search, _strokes(guess.numpy()))
        return landed[0] if np.isfinite(states).all() else None

    return choose


def uniform_search(search: Search, _: Trial, rng: np.random.Generator) -> Floats | None:
    """The paper's: 20,000 uniform strokes round the objects, one round, and the distances of up to five keypoints."""
    table, goal = search.objective.table, search.objective.destinations()
    named = table.indices({aim.object: None for aim in search.objective.aims})
    keypoints = [int(named[lengths(goal - table.points)[named].argmax()])]
    while len(keypoints) < min(5, len(named)):
        keypoints.append(int(named[lengths(table.points[named, None] - table.points[keypoints]).min(axis=1).argmax()]))
    low, high = table.points[named].min(axis=0) - 0.08, table.points[named].max(axis=0) + 0.08
    best, least = None, np.inf
    for _chunk in range(20):
        strokes = np.column_stack(
            [rng.uniform(low, high, (1000, 2)), rng.uniform((-np.pi, 0.02), (np.pi, 0.3), (1000, 2))]
        )
        landed, states = _outcomes(search, strokes)
        costs = np.nan_to_num(lengths(states[:, keypoints] - goal[keypoints]).sum(axis=1), nan=np.inf)
        if costs.min() < least:
            best, least = landed[costs.argmin()], costs.min()
    return best


@dataclass(frozen=True)
class _Simulated(Search):
    """Our search, with each stroke rolled out in a copy of the true world."""

    trial: Trial = field(kw_only=True)

    @cached_property
    def _world(self) -> World:
        return World(self.trial.layout.holding(self.trial.history[-1]))

    def _roll(self, stroke: Floats) -> tuple[float, float]:
        world, states, gone = copy.deepcopy(self._world), [], []

        def watch(centre: Floats) -> None:
            states.append(Table([item for item in world.objects() if item.movable]).points)
            gone.append(float(lengths(centre - stroke[:2])))

        world.push(stroke[:2], stroke_ends(stroke), watch)
        costs = self.cost(np.array(states)) + TRAVEL * np.array(gone)
        return gone[costs.argmin()], float(costs.min())

    def evaluate(self, strokes: Floats, costs: Floats) -> None:
        strokes[:], costs[:] = self.fitted(strokes), np.nan
        for s in np.flatnonzero(strokes[:, 3] > 0):
            strokes[s, 3], costs[s] = self._roll(strokes[s])


def simulator_search(search: Search, trial: Trial, rng: np.random.Generator) -> Floats | None:
    effort = search.effort._replace(proposals=24, rounds=(12, 6))
    simulated = _Simulated(search.models, search.objective, search.tool, search.view, effort, CPU, trial=trial)
    found = simulated.candidates(rng)
    return found.actions[np.nanargmin(found.costs)] if np.isfinite(found.costs).any() else None
