"""`keyplan bench pusht`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from keyplan.core.errors import KeyplanError

app = typer.Typer()


@app.command()
def pusht(
    server: Annotated[str, typer.Option(help="A running server.")] = "http://127.0.0.1:8000",
    trials: Annotated[int, typer.Option(min=1)] = 100,
    first_seed: int = 10000,
    model: Annotated[str | None, typer.Option(help="Dynamics from `keyplan adapt`.")] = None,
    explore: Annotated[int, typer.Option(min=0, help="Do not score: make this many exploratory pushes a seed.")] = 0,
) -> None:
    """Play gym-pusht through the daemon. It needs an environment of its own, with the `pusht` extra."""
    if not find_spec("gym_pusht"):
        raise KeyplanError("missing_extra", 'In an environment of its own, run: pip install ".[pusht]"')
    from keyplan.benchmarks.pusht import play
    from keyplan.clients.client import Client

    solved = 0
    with Client(server) as client:
        for seed in range(first_seed, first_seed + trials):
            if explore:
                typer.echo(f"seed {seed}: episode {play.explore(client, seed, explore)}")
                continue
            score = play.play(client, seed, model)
            solved += score.success
            typer.echo(f"seed {seed}: {score.ending} after {score.pushes} pushes and {score.steps} steps")
    if not explore:
        typer.echo(f"Solved {solved} of {trials}.")
