"""MPPI for costs with many modes.

Each round draws parents from all candidates so far with the weights exp(-cost / temperature), perturbs them and
evaluates the result. Candidates are never averaged: the mean of two good pushes on opposite sides of an object lands
on it.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from keyplan.core.arrays import Floats


class Candidates(NamedTuple):
    actions: Floats
    costs: Floats


def weights(costs: Floats, elites: int) -> Floats:
    """For finite, sorted costs. The temperature is set so that about `elites` candidates carry the weight."""
    above = costs - costs[0]
    raw = np.exp(-above / max(float(above[min(elites, len(above) - 1)]) / 2, 1e-9))
    shares: Floats = raw / raw.sum()
    return shares


def optimise(
    proposals: Floats,
    evaluate: Callable[[Floats], Candidates],
    perturb: Callable[[Floats, float], Floats],
    rounds: Sequence[int],
    rng: np.random.Generator,
) -> Candidates:
    """All finite candidates, best first. `evaluate` may drop or amend actions; `perturb` is given a shrinking scale."""
    found = _ranked(evaluate(proposals))
    for number, size in enumerate(rounds):
        if not len(found.costs):
            break
        parents = found.actions[rng.choice(len(found.costs), size, p=weights(found.costs, max(size // 6, 2)))]
        children = evaluate(perturb(parents, 0.5**number))
        found = _ranked(Candidates(*(np.concatenate(pair) for pair in zip(found, children, strict=True))))
    return found


def _ranked(candidates: Candidates) -> Candidates:
    finite = np.flatnonzero(np.isfinite(candidates.costs))
    order = finite[np.argsort(candidates.costs[finite], kind="stable")]
    return Candidates(candidates.actions[order], candidates.costs[order])
