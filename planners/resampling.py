"""Systematic resampling, for the push search and the hand's sampler."""

import numpy as np

from keyplan.core.arrays import Floats, Ints
from keyplan.dynamics.compiled import compiled


@compiled
def draw(weights: Floats, offset: float, drawn: Ints) -> None:
    """Fill `drawn` with indices, by a comb of evenly spaced teeth that is shifted by `offset`, from 0 to 1."""
    total = 0.0
    for weight in weights:
        total += weight
    index, below = 0, weights[0]
    for tooth in range(len(drawn)):
        while below <= (tooth + offset) / len(drawn) * total and index + 1 < len(weights):
            index += 1
            below += weights[index]
        drawn[tooth] = index


def resample(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """`count` rising indices. Each occurs in proportion to its weight, to within one; the weights need not sum to 1."""
    drawn = np.empty(count, np.int64)
    draw(np.ascontiguousarray(weights, np.float64), rng.random(), drawn)
    return drawn
