import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keyplan.planners.mppi import Candidates, optimise, weights


def search(cost, seed=0, noise=0.2):
    rng = np.random.default_rng(seed)
    return optimise(
        rng.uniform(-2, 2, (64, 1)),
        lambda actions: Candidates(actions, cost(actions[:, 0])),
        lambda actions, scale: actions + noise * scale * rng.standard_normal(actions.shape),
        (32, 32),
        rng,
    )


@given(st.integers(0, 999))
def test_one_of_two_equal_modes_is_chosen_and_never_their_mean(seed):
    assert abs(search(lambda x: np.abs(np.abs(x) - 1), seed).actions[0, 0]) == pytest.approx(1, abs=0.03)


def test_nan_rollouts_are_dropped():
    found = search(lambda x: np.where(x > 0, np.nan, (x + 1) ** 2))
    assert np.isfinite(found.costs).all() and found.actions[0, 0] == pytest.approx(-1, abs=0.05)


def test_all_infinite_costs_give_no_candidate():
    assert not len(search(lambda x: np.full(len(x), np.inf)).costs)


def test_equal_costs_and_zero_noise_stay_finite_and_in_bounds():
    assert (np.abs(search(np.zeros_like, noise=0.0).actions) <= 2).all()


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=30))
def test_weights_are_a_distribution_that_favours_low_costs(costs):
    shares = weights(np.sort(costs), 4)
    assert shares.sum() == pytest.approx(1) and (np.diff(shares) <= 1e-12).all()
