"""Our planner beside its peers: the same scenes, cost and cores, in one run."""

import copy
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keyplan.benchmarks.planner import peers
from keyplan.benchmarks.planner.loop import Chooser, first_search, ours, run
from keyplan.dynamics.models import Models
from keyplan.dynamics.predictor import stroke_ends
from keyplan.planners.proposals import propose
from keyplan.simulation.tasks import PAPER_TASKS
from keyplan.simulation.trial import Trial
from keyplan.simulation.world import World

MOST_PUSHES = 12
OURS, PEER = "keyplan", "pytorch_mppi"
BUDGETS = (
    (1, 2, 0.01),
    (1, 6, 0.02),
    (2, 8, 0.03),
    (3, 12, 0.08),
    (3, 20, 0.05),
    (3, 33, 0.08),
    (3, 100, 0.08),
    (4, 400, 0.08),
)
"""The peer's rounds and samples, each with the noise that served it best on development seeds."""
SAME_ERROR = 0.05
"""Millimetres."""


@dataclass(frozen=True)
class Standing:
    name: str
    solved: int
    trials: int
    pushes: float
    error_mm: float
    seconds: float
    """The mean for a push."""


def contenders() -> dict[str, Chooser]:
    return {
        OURS: ours,
        **{f"{PEER} {rounds} x {size}": peers.library_mppi(size, rounds, sigma) for rounds, size, sigma in BUDGETS},
        "uniform 20,000": peers.uniform_search,
        "MuJoCo as the model": peers.simulator_search,
    }


def leads(standings: Sequence[Standing]) -> Iterator[str]:
    """How we compare with `pytorch_mppi` at equal final error, and at equal time, where both were run."""
    own = next((one for one in standings if one.name == OURS), None)
    ladder = sorted((one for one in standings if one.name.startswith(PEER)), key=lambda one: one.seconds)
    if not (own and ladder):
        return
    if match := next((one for one in ladder if one.error_mm <= own.error_mm + SAME_ERROR), None):
        yield f"At equal final error: {match.seconds / own.seconds:.1f} times as fast as {match.name}."
    else:
        yield f"{PEER} does not reach our final error in {ladder[-1].seconds / own.seconds:.0f} times as long."
    fewest = np.minimum.accumulate([one.pushes for one in ladder])
    pushes = float(np.interp(np.log(own.seconds), np.log([one.seconds for one in ladder]), fewest))
    when = "At equal time" if ladder[0].seconds <= own.seconds else "At its least budget, which is slower than ours"
    yield f"{when}: {own.pushes:.1f} pushes against its {pushes:.1f}, or {own.pushes / pushes:.2f} of them."


def contest(models: Models, entrants: dict[str, Chooser], seeds: range) -> Iterator[Standing]:
    for name, choose in entrants.items():
        runs = [run(task, Trial(task, seed), models, choose, MOST_PUSHES) for task in PAPER_TASKS for seed in seeds]
        yield Standing(
            name,
            sum(one.solved for one in runs),
            len(runs),
            float(np.mean([one.pushes for one in runs])),
            1000 * float(np.mean([one.error for one in runs])),
            float(np.mean([seconds for one in runs for seconds in one.seconds])),
        )


def rollout_times(models: Models, task: str, seed: int) -> tuple[float, float]:
    """Seconds to predict one proposed stroke: by our models, in a search's batch, and by MuJoCo on one core."""
    trial, rng = Trial(task, seed), np.random.default_rng(seed)
    search = first_search(models, task, trial, rng)
    strokes = search.landed(propose(search.objective, search.tool, 96, rng))
    worlds = [copy.deepcopy(world) for world in [World(trial.layout)] * len(strokes)]
    began = time.perf_counter()
    search.predictor.predict(strokes)
    middle = time.perf_counter()
    for world, stroke in zip(worlds, strokes, strict=True):
        world.push(stroke[:2], stroke_ends(stroke))
    return (middle - began) / len(strokes), (time.perf_counter() - middle) / len(strokes)


def plot(standings: Sequence[Standing], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    panels, others = figure.subplots(1, 2, sharex=True), [one for one in standings if PEER not in one.name]
    for panel, column, label in zip(panels, ("error_mm", "pushes"), ("final error (mm)", "mean pushes"), strict=True):
        for name, style in ((PEER, "o-"), *((one.name, "*" if one.name == OURS else "s") for one in others)):
            points = [(one.seconds, getattr(one, column)) for one in standings if one.name.startswith(name)]
            size = 14 if name == OURS else 6
            panel.plot(*np.reshape(points, (-1, 2)).T, style, markersize=size, label=name, clip_on=False)
        panel.set(xscale="log", xlabel="seconds a push", ylabel=label, ylim=(0, None))
        panel.grid(alpha=0.3)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=100)
