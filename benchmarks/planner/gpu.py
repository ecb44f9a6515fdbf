"""The same rollouts, searches and training steps on a GPU and on the CPU."""

import copy
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, pairwise
from typing import TypeVar

import numpy as np
from torch.profiler import ProfilerActivity, profile

from keyplan.benchmarks.planner.loop import first_search
from keyplan.core.arrays import Floats
from keyplan.dynamics.collect import simulated_pushes
from keyplan.dynamics.device import CPU, Device
from keyplan.dynamics.models import Model, Models
from keyplan.dynamics.training import BATCH, fit_network, model_error
from keyplan.dynamics.transitions import Transition
from keyplan.planners.aims import lengths
from keyplan.planners.proposals import propose
from keyplan.planners.search import Choice, Search, efforts_for
from keyplan.simulation.sampling import random_layout
from keyplan.simulation.trial import Trial

T = TypeVar("T")
TASKS = ("t-movement", "cube-collection", "rope-straightening", "granular-movement")
TRAINING_PUSHES = 160


@dataclass(frozen=True)
class Comparison:
    what: str
    on_cpu: float
    on_gpu: float
    """Seconds."""
    results: str


def _timed(work: Callable[[], T]) -> tuple[float, T]:
    """The median of three runs, after one that compiles."""
    result, stamps = work(), [time.perf_counter()]
    for _ in range(3):
        work()
        stamps.append(time.perf_counter())
    return statistics.median(b - a for a, b in pairwise(stamps)), result


def copies_to_host(work: Callable[[], object]) -> int:
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as trace:
        work()
    return sum("Memcpy DtoH" in event.name for event in trace.events())


def predicted(search: Search, strokes: Floats, device: Device) -> Floats:
    return device.get(replace(search.predictor, device=device).predict(device.put(strokes)))


def searched(search: Search, device: Device) -> list[Choice]:
    """The first search for a push."""
    fresh = replace(search, objective=replace(search.objective), effort=efforts_for(search)[0], device=device)
    return fresh.choices(np.random.default_rng(0))


def _rollouts(task: str, search: Search, count: int, cuda: Device) -> Comparison:
    strokes = search.fitted(propose(search.objective, search.tool, count, np.random.default_rng(0)))
    (on_cpu, here), (on_gpu, there) = (_timed(partial(predicted, search, strokes, one)) for one in (CPU, cuda))
    same = (lengths(here - there).max(axis=1) < 1e-4) | (np.isnan(here) & np.isnan(there)).all(axis=(1, 2))
    return Comparison(f"{count} rollouts, {task}", on_cpu, on_gpu, f"{same.mean():.0%} alike to 0.1 mm")


def _search(task: str, search: Search, cuda: Device) -> Comparison:
    (on_cpu, here), (on_gpu, there) = (_timed(partial(searched, search, one)) for one in (CPU, cuda))
    same = len(here) == len(there) and np.allclose([c.stroke for c in here], [c.stroke for c in there], atol=1e-4)
    copies = copies_to_host(partial(searched, search, cuda))
    results = f"{'the same' if same else 'another'} push; copies to the host: {copies}"
    return Comparison(f"A search, {task}", on_cpu, on_gpu, results)


def _train(model: Model, pushes: list[Transition], device: str) -> tuple[float, float]:
    """Seconds a step, after the first epoch, and the error in metres at the end."""
    tuned, stamps = replace(model, network=copy.deepcopy(model.network)), list[float]()
    fit_network(tuned, pushes, 6, lambda _: stamps.append(time.perf_counter()), rate=5e-4, device=device)
    return statistics.median(b - a for a, b in pairwise(stamps)) * BATCH / (2 * len(pushes)), model_error(tuned, pushes)


def _training(model: Model, seed: int) -> Comparison:
    rng, kind = np.random.default_rng(seed), model.material.kind
    endless = (push for _ in range(TRAINING_PUSHES) for push in simulated_pushes(random_layout(kind, rng), rng))
    pushes = list(islice(endless, TRAINING_PUSHES))
    (on_cpu, here), (on_gpu, there) = (_train(model, pushes, device) for device in ("cpu", "cuda"))
    return Comparison(
        f"A training step, {kind}", on_cpu, on_gpu, f"errors of {here * 1000:.2f} and {there * 1000:.2f} mm"
    )


def comparisons(models: Models, cuda: Device, seed: int) -> Iterator[Comparison]:
    for task in TASKS:
        search = first_search(models, task, Trial(task, seed), np.random.default_rng(seed))
        yield _search(task, search, cuda)
        yield from (_rollouts(task, search, count, cuda) for count in (100, 5000))
    yield from (_training(models[kind], seed) for kind in ("t_block", "rope"))
