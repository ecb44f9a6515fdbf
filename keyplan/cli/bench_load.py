"""`keyplan bench load`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

app = typer.Typer()


def _show(title: str, rows: dict[str, str]) -> None:
    print(title, *(f"  {name}: {value}" for name, value in rows.items()), sep="\n", flush=True)


@app.command()
def load(
    robots: Annotated[int, typer.Option(min=0, help="Simulated robots at work at once.")] = 8,
    steps: Annotated[int, typer.Option(min=1, help="They start no more episodes after this many steps.")] = 1000,
    plans: Annotated[int, typer.Option(min=0, help="Plans in the burst.")] = 320,
    finish: Annotated[int | None, typer.Option(min=1, help="Cancel the burst once this many have ended.")] = None,
) -> None:
    """Throughput, latency and memory of a real server, under robots and under a burst of plans."""
    from keyplan.benchmarks.load import run_burst, run_robots
    from keyplan.service.process import ServerProcess

    with TemporaryDirectory() as folder, ServerProcess(Path(folder)) as server:
        server.wait_ready()
        if robots:
            _show(f"{robots} robots, {steps} steps", run_robots(server, robots, steps))
        if plans:
            _show(f"A burst of {plans} plans", run_burst(server, plans, finish or plans))
