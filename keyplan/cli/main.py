"""The `keyplan` command."""

import os
import sys

import typer

from keyplan.cli import (
    adapt,
    bench_grasps,
    bench_hand,
    bench_language,
    bench_load,
    bench_perception,
    bench_planner,
    bench_pusht,
    bench_tasks,
    demo,
    examples,
    grasp,
    plan,
    robot,
    serve,
    train,
)
from keyplan.core.errors import KeyplanError

app = typer.Typer(
    help="Open-vocabulary push planning for tabletop robots.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
bench = typer.Typer(no_args_is_help=True)
for commands in (serve, plan, grasp, demo, train, adapt):
    app.add_typer(commands.app)
for commands in (
    *(bench_tasks, bench_planner, bench_perception, bench_language),
    *(bench_load, bench_pusht, bench_grasps, bench_hand),
):
    bench.add_typer(commands.app)
app.add_typer(robot.app, name="robot", help="Set up a robot and run its daemon.")
app.add_typer(examples.app, name="examples", help="Manage the examples that a VLM is shown.")
app.add_typer(bench, name="bench", help="Repeat the measurements in the docs.")


def main() -> None:
    # Worker threads that spin while they wait make a plan ten times slower once anything else needs a core.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app()
    except KeyplanError as error:
        sys.exit(f"{error.code}: {error.detail}")
    except ModuleNotFoundError as error:
        sys.exit(f'missing_extra: This command needs {error.name}. In the checkout, run: pip install ".[server]"')
