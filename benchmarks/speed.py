"""The seconds of all that users call, on a simulated RGB-D frame, and the server's peak memory."""

import io
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from keyplan.clients.client import Client
from keyplan.core.errors import KeyplanError
from keyplan.core.wire import Plan
from keyplan.service.process import ServerProcess
from keyplan.simulation.tasks import PAPER_TASKS
from keyplan.simulation.trial import Trial

STAGES = ("perceive", "specify", "plan", "draw")


def _seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def _command(*arguments: object) -> Callable[[], object]:
    command = [sys.executable, "-m", "keyplan", *map(str, arguments)]
    return lambda: subprocess.run(command, check=True, capture_output=True)


def _plan(client: Client, task: str, seed: int) -> tuple[Plan, float]:
    trial = Trial(task, seed)
    shot, began = trial.shoot(), time.perf_counter()
    depth = np.round(shot.depth * 1000).astype(np.uint16)
    plan = client.plan(shot.rgb, trial.task.instruction, depth=depth, setup=trial.renderer.setup)
    if plan.error:
        raise KeyplanError(plan.error.code, f"{task}, seed {seed}: {plan.error.detail}")
    return plan, time.perf_counter() - began


def _warm(client: Client, seeds: range) -> Iterator[tuple[str, str]]:
    for task in PAPER_TASKS:
        plans = [_plan(client, task, seed) for seed in seeds]
        stages = ", ".join(
            f"{stage} {statistics.median(plan.result.timings[stage] for plan, _ in plans if plan.result):.2f}"
            for stage in STAGES
        )
        yield f"Warm plan, {task}", f"{statistics.median(seconds for _, seconds in plans):.2f} s ({stages})"


def measure(first_seed: int) -> Iterator[tuple[str, str]]:
    """Rows of what was called and what it took."""
    yield "`keyplan --help`", f"{_seconds(_command('--help'), 3):.2f} s"
    with TemporaryDirectory() as name:
        folder, trial = Path(name), Trial("cube-movement", first_seed)
        picture = Image.fromarray(trial.shoot().rgb)
        picture.save(folder / "table.png")
        plan_command = ("plan", folder / "table.png", trial.task.instruction, "--out", folder / "plan.png")
        began = time.perf_counter()
        with ServerProcess(folder / "data") as server, Client(server.url) as client:
            yield "`keyplan serve`, until it listens", f"{time.perf_counter() - began:.1f} s"
            server.wait_ready()
            yield "`keyplan serve`, until it is ready", f"{time.perf_counter() - began:.1f} s"
            first, seconds = _plan(client, "cube-movement", first_seed)
            yield "First plan", f"{seconds:.2f} s"
            yield from _warm(client, range(first_seed + 1, first_seed + 4))
            for size in ((640, 480), (4000, 3000)):
                picture.resize(size).save(file := io.BytesIO(), "JPEG", quality=90)
                seconds = _seconds(lambda: client.plan(file.getvalue(), trial.task.instruction), 3)
                yield f"Warm plan, a {size[0]} x {size[1]} photo with no depth", f"{seconds:.2f} s"
            yield "`Client.get_plan`", f"{_seconds(lambda: client.get_plan(first.id), 21) * 1000:.1f} ms"
            yield "`Client.preview`", f"{_seconds(lambda: client.preview(first.id), 21) * 1000:.1f} ms"
            yield "`keyplan plan --server`", f"{_seconds(_command(*plan_command, '--server', server.url), 3):.2f} s"
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        yield "The server's peak memory", f"{peak / 1e9:.2f} GB"
        yield "`keyplan plan`, loading the models itself", f"{_seconds(_command(*plan_command)):.1f} s"
