"""`keyplan bench language`."""

from collections import Counter
from statistics import mean, median
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from keyplan.cli.serve import DataDir

if TYPE_CHECKING:
    from pathlib import Path

    from keyplan.benchmarks.language.instructions import Outcome

app = typer.Typer()


@app.command()
def language(
    which: Annotated[Literal["held-out", "development"], typer.Option("--set", help="Of instructions.")] = "held-out",
    examples: Annotated[
        list[int] | None,
        typer.Option("-k", min=0, max=16, help="Examples for a VLM; repeatable.", show_default="0, 1, 3 and 5"),
    ] = None,
    every: Annotated[int, typer.Option(min=1, help="Take each nth instruction, to spend less on a VLM.")] = 1,
    misses: Annotated[bool, typer.Option("--misses", help="List what was not right.")] = False,
    closed_loop: Annotated[bool, typer.Option("--closed-loop", help="Run 12 scenes that need a VLM instead.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Score the configured interpreter on model-labelled instructions."""
    from keyplan.benchmarks.language.instructions import configured, score
    from keyplan.core.paths import default_data_dir

    data_dir = data_dir or default_data_dir()
    if closed_loop:
        return _closed_loop(data_dir)
    print(f"{'interpreter':<44}{'right':>18}{'refused':>9}{'wrong':>7}{'tokens':>8}{'CPU ms':>8}")
    for title, interpreter in configured(data_dir, examples or [0, 1, 3, 5]):
        _report(title, list(score(interpreter, which, every)), misses)


def _report(title: str, outcomes: "list[Outcome]", misses: bool) -> None:
    """A row for all the instructions, and one each for those that can and cannot be carried out."""
    possible = [outcome for outcome in outcomes if outcome.label != "refuse"]
    impossible = [outcome for outcome in outcomes if outcome.label == "refuse"]
    for name, part in ((title, outcomes), ("  possible", possible), ("  impossible", impossible)):
        if part:
            counts = Counter(outcome.verdict for outcome in part)
            right = f"{counts['right']}/{len(part)} ({counts['right'] / len(part):.1%})"
            tokens, cpu = mean(o.tokens for o in part), 1000 * median(o.cpu_seconds for o in part)
            print(f"{name:<44}{right:>18}{counts['refused']:>9}{counts['wrong']:>7}{tokens:>8.0f}{cpu:>8.0f}")
    for outcome in outcomes:
        if misses and outcome.verdict != "right":
            print(f"\n{outcome.verdict}: {outcome.instruction}\n  wanted: {outcome.label}\n  got: {outcome.answer!r}")


def _closed_loop(data_dir: "Path") -> None:
    from keyplan.benchmarks.language.closed_loop import run_all

    runs = []
    for run in run_all(data_dir):
        print(f"{run.name:<26}{'solved' if run.solved else 'unsolved':<10}{run.ending:<16}{run.pushes:>3} pushes")
        runs.append(run)
    print(f"Solved {sum(run.solved for run in runs)} of {len(runs)}; mean pushes {mean(r.pushes for r in runs):.1f}.")
