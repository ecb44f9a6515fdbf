"""Sequential Monte Carlo along a flow, with churn.

From noise at t = 0 to a sample at t = 1, each particle follows

    dx = [v - eta (x - t v)] dt + sqrt(2 eta (1 - t)) dW.

x - t v is the noise that the flow expects, so the added terms are a Langevin step that leaves every marginal as it was.
At each checkpoint the particles are resampled by the best potential that their look-ahead, x + (1 - t) v, has had.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from keyplan.core.arrays import Floats
from keyplan.planners.resampling import resample


@dataclass(frozen=True)
class Steering:
    """The defaults are the whole method. `guidance` is the weight w, `churn` is eta and `checkpoints` are times."""

    particles: int = 16
    steps: int = 10
    guidance: float = 4.0
    checkpoints: tuple[float, ...] = (0.4, 0.65)
    churn: float = 0.1


def sample(
    velocity: Callable[[Floats, float], Floats],
    potential: Callable[[Floats], Floats],
    values: int,
    steering: Steering,
    rng: Generator,
) -> Floats:
    """`potential` gives the logarithm of a finished sample's weight. Steps shorten towards the end."""
    state = rng.standard_normal((steering.particles, values))
    best, pending = np.full(len(state), -np.inf), list(steering.checkpoints)
    times = 1 - np.linspace(1, 0, steering.steps + 1) ** 1.5
    for time, step in zip(times, np.diff(times), strict=False):
        heading = velocity(state, time)
        if pending and time >= pending[0]:
            pending.pop(0)
            best = np.maximum(best, potential(state + (1 - time) * heading))
            kept = resample(np.exp(best - best.max()), len(state), rng)
            state, heading, best = state[kept], heading[kept], best[kept]
        drift = heading - steering.churn * (state - time * heading)
        spread = np.sqrt(2 * steering.churn * (1 - time - step) * step)
        state = state + drift * step + spread * rng.standard_normal(state.shape)
    return state
