"""MPPI for costs with many modes.

Each round draws parents from all candidates so far with the weights exp(-cost / temperature), perturbs them and
evaluates the result. Candidates are never averaged: the mean of two good pushes on opposite sides of an object lands
on it.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from keyplan.core.arrays import Floats, Ints
from keyplan.dynamics.compiled import entry, kernel
from keyplan.dynamics.device import CPU, Device
from keyplan.planners.resampling import draw


class Candidates(NamedTuple):
    """Arrays of a device, in no order. One that cannot be made has a cost that is not finite."""

    actions: Floats
    costs: Floats


@kernel
def _next_above(costs: Floats, floor: float) -> float:
    """The least cost above `floor`, or that itself if there is none."""
    least = math.inf
    for cost in costs:
        if floor < cost < least:
            least = cost
    return least if least < math.inf else floor


@entry
def _breed(
    worker: int, workers: int, found: Candidates, offset: float, weights: Floats, parents: Ints, children: Floats
) -> None:
    """Copy parents into `children`. The temperature lets a sixth as many candidates carry the weight."""
    least = elite = _next_above(found.costs, -math.inf)
    for _ in range(max(len(children) // 6, 2)):
        elite = _next_above(found.costs, elite)
    for i in range(len(weights)):
        weights[i] = math.exp((least - found.costs[i]) / max((elite - least) / 2, 1e-9))
        if not weights[i] <= 1:
            weights[i] = 0.0
    draw(weights, offset, parents)
    for child in range(len(children)):
        for k in range(children.shape[1]):
            children[child, k] = found.actions[parents[child], k]


def optimise(
    proposals: Floats,
    evaluate: Callable[[Floats, Floats], None],
    perturb: Callable[[Floats, float], None],
    rounds: Sequence[int],
    rng: np.random.Generator,
    device: Device = CPU,
) -> Candidates:
    """`evaluate` fills in the costs of actions, and may amend them. `perturb` changes them, by a shrinking scale."""
    end = len(proposals)
    actions = device.put(np.concatenate([proposals, np.zeros((sum(rounds), proposals.shape[1]))]))
    costs = device.empty((len(actions),))
    evaluate(actions[:end], costs[:end])
    for number, size in enumerate(rounds):
        found, children = Candidates(actions[:end], costs[:end]), actions[end : end + size]
        device.launch(_breed, 1, found, rng.random(), device.empty((end,)), device.empty((size,), np.int64), children)
        perturb(children, 0.5 ** (2 * number / len(rounds)))
        evaluate(children, costs[end : end + size])
        end += size
    return Candidates(actions, costs)
