"""`keyplan bench grasps`."""

from pathlib import Path
from typing import Annotated

import typer

from keyplan.core.paths import default_data_dir

app = typer.Typer()


@app.command()
def grasps(
    tools: Annotated[
        Path | None, typer.Option(help="The folder of CAD tools and YCB scans, with cad/ and ycb/.")
    ] = None,
    photos: Annotated[Path | None, typer.Option(help="GCompris's categorization.rcc, for its real photos.")] = None,
    generated: Annotated[int, typer.Option(min=0, help="Scenes of generated tools, for the ablations.")] = 60,
    scanned: Annotated[int, typer.Option(min=0, help="Scenes of the tools in --tools.")] = 120,
    first_seed: Annotated[int, typer.Option(min=0)] = 10000,
    quick: Annotated[bool, typer.Option(help="Only the seconds of a request, beside a push plan's.")] = False,
    seconds: Annotated[bool, typer.Option(help="Whether to time requests.")] = True,
) -> None:
    """Score task-specific grasping beside its ablations and baselines, lift its grasps in MuJoCo, and time it."""
    from keyplan.benchmarks.grasps import ablations, scans, scenes, speed
    from keyplan.benchmarks.grasps import photos as real
    from keyplan.grasping.network import load_gater

    model = load_gater(default_data_dir())
    specimens = list(scans.load_scans(tools).values()) if tools and scanned and not quick else []
    if generated and not quick:
        tally = ablations.measure(model, range(first_seed, first_seed + generated))
        typer.echo(tally.table("Held-out generated tools") + "\n")
    if specimens:
        seeds = range(first_seed, first_seed + scanned)
        for title, tally in scenes.measure(model, specimens, seeds, lambda miss: typer.echo(miss, err=True)).items():
            typer.echo(tally.table(title) + "\n")
    elif scanned and not quick:
        typer.echo("The scanned tools and the lifts are left out: give --tools.\n")
    if photos and not quick:
        typer.echo(real.measure(model, photos, lambda miss: typer.echo(miss, err=True)).table("Real photos") + "\n")
    if seconds:
        typer.echo(speed.measure(first_seed))
