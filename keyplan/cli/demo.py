"""`keyplan demo`: the closed loop in the simulator."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from keyplan.core.wire import Step

app = typer.Typer()

Engine = Annotated[Literal["mujoco", "pymunk"], typer.Option(help="The physics. The models were trained on MuJoCo.")]
Disturb = Annotated[bool, typer.Option("--disturb", help="Move an object by hand after the first push.")]
Server = Annotated[str | None, typer.Option(metavar="URL", help="A running server; by default one is started.")]
STARTING = "Starting a server and loading its models. The first run also downloads them."


@app.command()
def demo(
    task: Annotated[
        str, typer.Argument(help="beans, rope, cubes, t, materials (all four), or a benchmark task.")
    ] = "beans",
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives another table.")] = 3,
    engine: Engine = "mujoco",
    disturb: Disturb = False,
    server: Server = None,
    out: Annotated[
        Path, typer.Option(exists=True, file_okay=False, writable=True, help="The animation's folder.")
    ] = Path(),
) -> None:
    """Solve a simulated table from camera frames alone, and save the animation."""
    from keyplan.benchmarks.tasks import Case, planning_server, run_case, save_animation
    from keyplan.benchmarks.tasks_report import describe
    from keyplan.simulation.tasks import TASKS, task_names

    names, failed = task_names([task]), False
    if not server:
        typer.echo(STARTING)
    with planning_server(server) as url:
        for name in names:
            typer.secho(f'\n"{TASKS[name].instruction}"', bold=True)
            outcome = run_case(url, Case(task=name, seed=seed, engine=engine, disturb=disturb), _show)
            typer.secho(describe(outcome), fg="green" if outcome.success else "red")
            typer.echo(f"Animation: {save_animation(url, outcome, out)}")
            failed |= not outcome.success
    raise typer.Exit(int(failed))


def _show(step: "Step", seconds: float) -> None:
    answer = f"{step.error.code}: {step.error.detail}" if step.error else "the goal holds"
    if step.push and step.push.start and step.push.end:
        answer = "push from ({:.3f}, {:+.3f}) to ({:.3f}, {:+.3f})".format(*step.push.start, *step.push.end)
    typer.echo(f"  frame {step.step:2}  {seconds:5.2f} s  {answer}")
