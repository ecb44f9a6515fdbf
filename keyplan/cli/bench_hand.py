"""`keyplan bench hand`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def hand(
    tools: Annotated[Path | None, typer.Option(help="The folder of tools, as for `bench grasps`.")] = None,
    things: Annotated[int, typer.Option(min=0, help="Generated things of each of the 12 kinds.")] = 3,
    seeds: Annotated[int, typer.Option(min=1, help="Of the sampler, for each case.")] = 3,
    first_seed: Annotated[int, typer.Option(min=0)] = 10000,
    requests: Annotated[int, typer.Option(min=0, help="Of each sort, through a server.")] = 24,
) -> None:
    """Score dexterous grasps under prohibitions beside their ablations; then score and time them through a server."""
    from keyplan.benchmarks.hand import report, served

    if things or tools:
        ranges = range(first_seed, first_seed + things), range(first_seed, first_seed + seeds)
        typer.echo(report.report(report.measure(*ranges, tools, lambda line: typer.echo(line, err=True))) + "\n")
    if requests:
        typer.echo(served.measure(range(first_seed, first_seed + requests)))
