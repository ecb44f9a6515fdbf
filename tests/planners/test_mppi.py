import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keyplan.planners.mppi import Candidates, optimise
from keyplan.planners.resampling import resample


def search(cost, seed=0, noise=0.2):
    """The finite candidates, best first."""
    rng = np.random.default_rng(seed)

    def evaluate(actions, costs):
        costs[:] = cost(actions[:, 0])

    def perturb(actions, scale):
        actions += noise * scale * rng.standard_normal(actions.shape)

    actions, costs = optimise(rng.uniform(-2, 2, (64, 1)), evaluate, perturb, (32, 32), rng)
    order = np.argsort(costs)[: np.isfinite(costs).sum()]
    return Candidates(actions[order], costs[order])


@given(st.integers(0, 999))
def test_one_of_two_equal_modes_is_chosen_and_never_their_mean(seed):
    assert abs(search(lambda x: np.abs(np.abs(x) - 1), seed).actions[0, 0]) == pytest.approx(1, abs=0.03)


def test_nan_rollouts_have_no_children():
    found = search(lambda x: np.where(x > 0, np.nan, (x + 1) ** 2))
    assert len(found.costs) > 64 + 20 and found.actions[0, 0] == pytest.approx(-1, abs=0.05)


def test_all_infinite_costs_give_no_candidate():
    assert not len(search(lambda x: np.full(len(x), np.inf)).costs)


def test_equal_costs_and_zero_noise_stay_finite_and_in_bounds():
    assert (np.abs(search(np.zeros_like, noise=0.0).actions) <= 2).all()


@given(st.lists(st.integers(0, 1000), min_size=1, max_size=30).filter(any), st.integers(1, 50), st.integers(0, 999))
def test_resampling_keeps_proportions_to_within_one(weights, count, seed):
    drawn = np.bincount(resample(np.array(weights), count, np.random.default_rng(seed)), minlength=len(weights))
    assert (np.abs(drawn - count * np.array(weights) / sum(weights)) < 1 + 1e-9).all()
    assert not drawn[np.array(weights) == 0].any()
