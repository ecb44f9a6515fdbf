"""The sampler, on a flow whose exact velocity is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keyplan.grasping.hand.sampler import Steering, sample
from keyplan.grasping.hand.steering import perpendicular

MEANS, SHARES, SPREAD = np.array([-2.0, 1.5]), np.array([0.3, 0.7]), 0.3


def velocity(x, t):
    """Of a mixture of two Gaussians."""
    variance = (1 - t) ** 2 + (t * SPREAD) ** 2
    offsets = x - t * MEANS
    logs = np.log(SHARES) - offsets**2 / (2 * variance)
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    each = MEANS + (t * SPREAD**2 - (1 - t)) / variance * offsets
    return (weights * each).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)


def drawn(steering, potential=None):
    return sample(velocity, potential, 1, steering, np.random.default_rng(0))[:, 0]


@pytest.mark.parametrize("churn", [0, 0.1, 3])
def test_churn_leaves_the_distribution_as_it_was(churn):
    x = drawn(Steering(particles=20_000, steps=200, checkpoints=(), churn=churn))
    for side, mean, share in zip((x < 0, x > 0), MEANS, SHARES, strict=True):
        assert (side.mean(), x[side].mean(), x[side].std()) == pytest.approx((share, mean, SPREAD), abs=0.02)


def test_resampling_follows_the_potential_and_only_churn_keeps_the_particles_apart():
    def leftward(x):
        return -6 * np.maximum(x[:, 0] + 1, 0)

    steered, cloned = drawn(Steering(), leftward), drawn(replace(Steering(), churn=0), leftward)
    assert (steered < 0).all() and (cloned < 0).all()
    assert len(set(cloned)) < 10 and len(set(steered)) == 16


@given(st.integers(0, 999))
def test_guidance_takes_nothing_from_the_positive_direction(seed):
    away, toward = np.random.default_rng(seed).normal(size=(2, 5, 24))
    left = perpendicular(away, toward)
    assert np.abs((left * toward).sum(axis=1)).max() < 1e-6
    assert np.allclose(perpendicular(left + 3 * toward, toward), left)
