"""`keyplan bench planner`, `dynamics`, `scale`, `gpu`, `adapt` and `speed`. Each prints a Markdown table."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()
FirstSeed = Annotated[int, typer.Option(help="Seeds from 10000 on are never tuned on.")]


def _header(*titles: str) -> None:
    _row(*titles)
    _row(*["---"] * len(titles))


def _row(*cells: object) -> None:
    typer.echo(f"| {' | '.join(map(str, cells))} |")


@app.command()
def planner(
    trials: Annotated[int, typer.Option(min=1, help="For each of the six tasks.")] = 2,
    first_seed: FirstSeed = 10000,
    only: Annotated[list[str] | None, typer.Option(help="Run only planners whose name holds this; repeatable.")] = None,
    picture: Path = Path("keyplan-planner.png"),
) -> None:
    """Compare the planner with its peers."""
    from keyplan.benchmarks.planner import contest
    from keyplan.dynamics.models import load_models
    from keyplan.planners.warmup import warm_up
    from keyplan.simulation.tasks import PAPER_TASKS

    warm_up(models := load_models())
    entrants = {name: one for name, one in contest.contenders().items() if any(part in name for part in only or [""])}
    standings = []
    _header("Planner", "Solved", "Mean pushes", "Final error, mm", "Seconds a push")
    for one in contest.contest(models, entrants, range(first_seed, first_seed + trials)):
        _row(one.name, f"{one.solved}/{one.trials}", f"{one.pushes:.1f}", f"{one.error_mm:.2f}", f"{one.seconds:.4f}")
        standings.append(one)
    contest.plot(standings, picture)
    typer.echo("\n".join(["", *contest.leads(standings), ""]))
    _header("Task", "Our rollout, ms", "MuJoCo's, ms", "Ratio")
    for task in PAPER_TASKS:
        own, simulated = contest.rollout_times(models, task, first_seed)
        _row(task, f"{own * 1000:.2f}", f"{simulated * 1000:.1f}", f"{simulated / own:.0f}")


@app.command()
def dynamics(tables: Annotated[int, typer.Option(min=1)] = 100, first_seed: FirstSeed = 10000) -> None:
    """Measure the shipped models' error, in millimetres, after whole pushes on fresh tables."""
    import numpy as np

    from keyplan.benchmarks.planner.accuracy import COLUMNS, misses
    from keyplan.dynamics.models import load_models

    models = load_models()
    _header("Material", "Strokes", "Pushes", *COLUMNS)
    for kind, model in models.items():
        found = [
            m for seed in range(first_seed, first_seed + tables) for m in misses(models, model.material.kind, seed)
        ]
        for label, some in (("all", found), ("up to 10 cm", [miss for miss in found if miss.travel <= 0.1])):
            _row(kind, label, len(some), *(f"{m * 1000:.1f}" for m in np.mean([miss.metres for miss in some], axis=0)))


@app.command()
def scale() -> None:
    """Time one push's search on scenes of up to ten times the usual size."""
    from keyplan.benchmarks.planner.scale import sizes
    from keyplan.dynamics.models import load_models

    _header("Scene", "Seconds a push", "Peak arrays, MB")
    for size in sizes(load_models()):
        _row(size.scene, f"{size.seconds:.3f}", f"{size.megabytes:.2f}")


@app.command()
def gpu(first_seed: FirstSeed = 10000) -> None:
    """Time rollouts, searches and training on the GPU and on the CPU, and compare their results."""
    from keyplan.benchmarks.planner.gpu import comparisons
    from keyplan.dynamics.device import device_named
    from keyplan.dynamics.models import load_models

    cuda = device_named("cuda")
    _header("What", "CPU, ms", "GPU, ms", "Results")
    for one in comparisons(load_models(), cuda, first_seed):
        _row(one.what, f"{one.on_cpu * 1000:.1f}", f"{one.on_gpu * 1000:.1f}", one.results)


@app.command()
def adapt(first_seed: FirstSeed = 10000) -> None:
    """Measure, in millimetres, what adapting on 100 exploratory pushes wins on unusual physics."""
    from keyplan.benchmarks.adaptation import gains

    _header("Physics", "Usable pushes", "Error on usual physics", "Shipped model", "Adapted")
    for gain in gains(first_seed):
        _row(gain.case, gain.pushes, *(f"{metres * 1000:.1f}" for metres in (gain.usual, gain.shipped, gain.adapted)))


@app.command()
def speed(first_seed: FirstSeed = 10000) -> None:
    """Time start-up, plans by stage, the client and the command line, and measure peak memory."""
    from keyplan.benchmarks.speed import measure

    _header("What", "Takes")
    for row in measure(first_seed):
        _row(*row)
