"""`keyplan bench perception`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def perception(
    photos: Annotated[Path | None, typer.Option(help="The folder of real photos; see docs/perception.md.")] = None,
    scenes: Annotated[int, typer.Option(min=0, help="Cluttered simulated scenes.")] = 100,
    trials: Annotated[int, typer.Option(min=0, help="Tables of each task to track through random pushes.")] = 4,
) -> None:
    """Recall, precision, tracking error and time, on real photos and in the simulator."""
    from keyplan.benchmarks.perception.report import report

    for line in report(photos, scenes, trials):
        print(line, flush=True)
