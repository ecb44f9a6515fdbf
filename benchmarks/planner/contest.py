"""Our planner beside its peers: the same scenes, cost and cores, in one run."""

import copy
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keyplan.benchmarks.planner import peers
from keyplan.benchmarks.planner.loop import Chooser, observe, ours, run, task_goal
from keyplan.dynamics.models import Models
from keyplan.dynamics.predictor import stroke_ends
from keyplan.planners.proposals import propose
from keyplan.planners.pursuit import Pursuit
from keyplan.planners.search import Search
from keyplan.simulation.tasks import PAPER_TASKS
from keyplan.simulation.trial import Trial
from keyplan.simulation.world import World

BUDGET = 12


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
        "keyplan": ours,
        **{
            f"pytorch_mppi {rounds} x {size}": peers.library_mppi(size, rounds)
            for rounds, size in ((3, 12), (3, 33), (3, 100), (4, 400))
        },
        "uniform 20,000": peers.uniform_search,
        "MuJoCo as the model": peers.simulator_search,
    }


def contest(models: Models, entrants: dict[str, Chooser], seeds: range) -> Iterator[Standing]:
    for name, choose in entrants.items():
        runs = [run(task, Trial(task, seed), models, choose, BUDGET) for task in PAPER_TASKS for seed in seeds]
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
    scene = observe(trial, rng)
    objective = Pursuit.begin(task_goal(task, trial), scene, (), None).objective(scene)
    search = Search(models, objective, trial.layout.tool, scene.view)
    strokes = search.landed(propose(objective, search.tool, 96, rng))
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
    panels = figure.subplots(1, 2, sharex=True)
    for panel, column, label in zip(panels, ("error_mm", "pushes"), ("final error (mm)", "mean pushes"), strict=True):
        for standing in standings:
            mark = "*" if standing.name == "keyplan" else "o"
            panel.plot(
                standing.seconds, getattr(standing, column), mark, markersize=10, label=standing.name, clip_on=False
            )
        panel.set(xscale="log", xlabel="seconds a push", ylabel=label, ylim=(0, None))
        panel.grid(alpha=0.3)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=100)
