"""`keyplan bench tasks`: success rates in the simulator, through a real server and the daemon."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from keyplan.cli.demo import STARTING, Disturb, Engine, Server
from keyplan.core.errors import InputError

if TYPE_CHECKING:
    from keyplan.benchmarks.tasks import Case, Outcome

app = typer.Typer()


@app.command()
def tasks(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[TASKS]", help="paper (the default), avoidance, or tasks by name.")
    ] = None,
    trials: Annotated[int, typer.Option(min=1, help="Of each task.")] = 20,
    first_seed: Annotated[int, typer.Option(min=0, help="Seeds from 10000 are kept for evaluation.")] = 10000,
    engine: Engine = "mujoco",
    disturb: Disturb = False,
    prohibition: Annotated[bool, typer.Option(help="Whether the instruction keeps its prohibition.")] = True,
    server: Server = None,
    jobs: Annotated[int, typer.Option(min=1, max=64, help="Robots at once; more than one slows each step.")] = 1,
    out: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="A JSONL file to add to; trials that it holds are not run again."),
    ] = None,
    failures: Annotated[Path | None, typer.Option(file_okay=False, help="A folder for failures' animations.")] = None,
) -> None:
    """Run closed-loop trials, and attribute each failure to a stage."""
    from keyplan.benchmarks.tasks import Case, read_outcomes
    from keyplan.benchmarks.tasks_report import report
    from keyplan.simulation.tasks import task_names

    cases = [
        Case(task=name, seed=seed, engine=engine, disturb=disturb, prohibition=prohibition)
        for seed in range(first_seed, first_seed + trials)
        for name in task_names(names or ["paper"])
    ]
    done = read_outcomes(out) if out else {}
    if pending := [case for case in cases if case not in done]:
        _prepare(out, failures)
        done |= _run(pending, server, jobs, out, failures)
    typer.echo(report([done[case] for case in cases]))


def _prepare(out: Path | None, failures: Path | None) -> None:
    try:
        if out:
            out.parent.mkdir(parents=True, exist_ok=True)
            out.touch()
        if failures:
            failures.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            "unwritable", f"{error.filename} cannot be written ({error.strerror}); name another."
        ) from None


def _run(
    cases: "list[Case]", server: str | None, jobs: int, out: Path | None, failures: Path | None
) -> "dict[Case, Outcome]":
    from keyplan.benchmarks.tasks import planning_server, run_cases, save_animation
    from keyplan.benchmarks.tasks_report import describe

    done = {}
    if not server:
        typer.echo(STARTING, err=True)
    with planning_server(server) as url, closing(run_cases(url, cases, jobs)) as outcomes:
        for count, outcome in enumerate(outcomes, 1):
            done[outcome.case] = outcome
            if out:
                with out.open("a", encoding="utf-8") as file:
                    file.write(outcome.model_dump_json() + "\n")
            typer.echo(f"{count}/{len(cases)} {describe(outcome)}", err=True)
            if failures and not outcome.success and outcome.seconds:
                save_animation(url, outcome, failures)
    return done
