"""What the quick search may not give up, and the same search on other devices."""

import tracemalloc
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
import torch

from keyplan.benchmarks.planner.contest import Standing, leads
from keyplan.benchmarks.planner.gpu import TASKS, copies_to_host, predicted, searched
from keyplan.benchmarks.planner.loop import first_search
from keyplan.core.errors import KeyplanError
from keyplan.core.setup import Board, Stick, Workspace
from keyplan.dynamics.device import CPU, Device, device_named, search_device
from keyplan.planners.proposals import propose
from keyplan.planners.search import EFFORTS, Search, next_push
from keyplan.simulation import items, shapes
from keyplan.simulation.trial import Trial
from tests.planners.tables import MODELS, VIEW, cube, pile, pursue, rope, scene_of, tee

needs_cuda = pytest.mark.skipif(
    not (torch.cuda.is_available() and find_spec("numba_cuda")), reason="needs a GPU and the cuda extra"
)


class LikeAGpu(Device):
    """On the CPU: a worker for each row, graphs of fixed size, and memory that begins as rubbish."""

    reads = 0

    def get(self, array):
        self.reads += 1
        return array

    def empty(self, shape, dtype=np.float64):
        return np.full(shape, -7777, dtype)

    def workers(self, rows, points):
        return max(rows, 1)

    def pack(self, counts, most):
        return most * np.arange(len(counts) + 1), most * len(counts)


class AlwaysChecking(Search):
    def _judged(self, tried, states, always):
        return super()._judged(tried, states, True)


def search_for(specification, things, tool, view=VIEW):
    scene = scene_of(*things).model_copy(update={"view": view})
    return Search(MODELS, pursue(specification, scene).objective(scene), tool, view)


def task_search(task):
    return first_search(MODELS, task, Trial(task, 0), np.random.default_rng(0))


@pytest.mark.parametrize("effort", [EFFORTS[1], EFFORTS[-1]._replace(proposals=8, rounds=(4,), finalists=3)])
@pytest.mark.parametrize("task", [*TASKS, "avoid-zone-beans"])
def test_a_search_is_the_same_however_it_is_shared_out_and_reads_back_once(task, effort):
    search, device = replace(task_search(task), effort=effort), LikeAGpu()
    here, there = (replace(search, device=one).choices(np.random.default_rng(1)) for one in (CPU, device))
    assert here and device.reads == 1
    for one, other in zip(here, there, strict=True):
        assert one.stroke == pytest.approx(other.stroke) and one.state == pytest.approx(other.state, abs=1e-6)


@needs_cuda
@pytest.mark.parametrize("task", [*TASKS, "avoid-wall"])
def test_a_gpu_agrees_with_the_cpu_and_copies_only_the_verdict(task):
    search, cuda = task_search(task), device_named("cuda")
    strokes = search.landed(propose(search.objective, search.tool, 64, np.random.default_rng(0)))
    misses = np.abs(predicted(search, strokes, CPU) - predicted(search, strokes, cuda)).mean(axis=(1, 2))
    assert np.nanmedian(misses) < 5e-4
    assert searched(search, cuda)[0].gain == pytest.approx(searched(search, CPU)[0].gain, rel=0.1)
    assert copies_to_host(lambda: searched(search, cuda)) == 1


def test_an_unknown_device_is_named_in_the_error(monkeypatch):
    monkeypatch.setenv("KEYPLAN_SEARCH_DEVICE", "gpu")
    with pytest.raises(KeyplanError, match="KEYPLAN_SEARCH_DEVICE is 'gpu'"):
        search_device()


@pytest.mark.parametrize(
    ("thing", "tool"),
    [
        (cube(0.2, 0.1), Board()),
        (pile(0.2, 0.1), Board()),
        (tee(0.2, 0.1), Stick()),
    ],
    ids=["cube", "pile", "T"],
)
def test_other_physics_is_skipped_only_where_it_would_refuse_nothing(thing, tool):
    skipped = 0
    for seed, (x, y) in enumerate(np.random.default_rng(0).uniform((0, -10), (39, 29), (40, 2))):
        search = search_for(f"move(o1, to=C + [{x:.1f}, {y:.1f}])", [thing], tool)
        wary = AlwaysChecking(MODELS, search.objective, tool, VIEW)
        quick, full = (one.choices(np.random.default_rng(seed)) for one in (search, wary))
        assert len(quick) == len(full)
        skipped += bool(quick) and quick[0].gain != full[0].gain
    assert 0 < skipped < 40


def test_a_hooked_end_keeps_a_rope_from_counting_as_straight():
    def holds(*corners):
        objective = search_for("along([o1])", [rope(*corners)], Stick()).objective
        return objective.holds(objective.table.points)

    assert holds((-0.2, 0), (0, 0.015), (0.2, 0)) and not holds((-0.2, 0), (0.19, 0), (0.2, 0.017))


def test_the_tool_lands_only_where_the_camera_sees():
    wide = VIEW.model_copy(update={"workspace": Workspace(x=(-1, 1), y=(-1, 1))})
    starts = np.random.default_rng(0).uniform(-0.6, 0.6, (300, 2))
    fitted = search_for("move(o1, by=[5, 0])", [cube(0, 0)], Stick(), wide).fitted(np.c_[starts, [[0, 0.05]] * 300])
    assert ((fitted[:, 3] > 0) == (np.abs(fitted[:, :2]) < [0.3994, 0.2994]).all(axis=1)).all()


def test_memory_grows_no_faster_than_a_pile():
    peaks = []
    for count in (60, 60, 600):
        grains = shapes.scatter(count, 0.005, (0.02 * count**0.5,) * 2, np.random.default_rng(0))
        search = search_for("gather([o1])", [items.grains("brown", grains, 0.005)], Board())
        tracemalloc.start()
        assert next_push(search, np.random.default_rng(0), lambda: None)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 15 * peaks[1]


def test_the_peer_is_compared_at_its_cheapest_equal_error_and_between_its_budgets():
    rows = [("keyplan", 3, 0, 0.002), ("pytorch_mppi a", 8, 5, 0.001), ("pytorch_mppi b", 4, 1, 0.004)]
    rows += [("pytorch_mppi c", 3, 0, 0.012), ("pytorch_mppi d", 3, 0, 0.1)]
    error, time = leads([Standing(name, 1, 1, *figures) for name, *figures in rows])
    assert "6.0 times as fast as pytorch_mppi c" in error and "against its 6.0" in time
