"""The seconds of warm grasp requests beside warm push plans, all through one server, pictures included."""

import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from keyplan.benchmarks.grasps.ablations import HELD_OUT
from keyplan.clients.client import Client
from keyplan.core.errors import KeyplanError
from keyplan.core.wire import Plan
from keyplan.service.process import ServerProcess
from keyplan.simulation.tasks import PAPER_TASKS
from keyplan.simulation.tools.catalogue import random_tool
from keyplan.simulation.tools.studio import lay_out, photograph
from keyplan.simulation.trial import Trial

KINDS = ("hammer", "wrench", "knife", "mug", "pliers", "spoon", "screwdriver", "sponge")
PUSH = "Push plan, RGB-D"
REQUESTS = {
    "Grasp among 4 tools, RGB-D": (4, (640, 480), True),
    "Grasp among 4 tools, no depth": (4, (640, 480), False),
    "Grasp of 1 tool, RGB-D": (1, (640, 480), True),
    "Grasp of 1 tool, no depth, 224 px": (1, (224, 224), False),
    "Grasp among 8 tools, RGB-D": (8, (640, 480), True),
}
"""The number of tools, the picture's size, and whether depth and a calibration are sent."""
ROUNDS = 2


def _seconds(plan: Plan, began: float) -> float:
    if plan.error:
        raise KeyplanError(plan.error.code, f"{plan.instruction}: {plan.error.detail}")
    return time.perf_counter() - began


def _grasp(client: Client, row: str, seed: int) -> float:
    rng, (count, size, calibrated) = np.random.default_rng([HELD_OUT, seed]), REQUESTS[row]
    photo = photograph(lay_out([random_tool(kind, rng) for kind in KINDS[:count]], rng, 0.04), rng, size)
    depth, setup = (np.round(photo.depth * 1000).astype(np.uint16), photo.setup) if calibrated else (None, None)
    began = time.perf_counter()
    return _seconds(client.grasp(photo.rgb, "knock in the nail", depth=depth, setup=setup), began)


def _push(client: Client, task: str, seed: int) -> float:
    trial = Trial(task, seed)
    shot = trial.shoot()
    depth, began = np.round(shot.depth * 1000).astype(np.uint16), time.perf_counter()
    return _seconds(client.plan(shot.rgb, trial.task.instruction, depth=depth, setup=trial.renderer.setup), began)


def measure(seed: int) -> str:
    """A plan of each of the paper's tasks and one of each sort of grasp are taken in turn, each on a new scene."""
    times: dict[str, list[float]] = {row: [] for row in (PUSH, *REQUESTS)}
    with TemporaryDirectory() as folder, ServerProcess(Path(folder)) as server, Client(server.url) as client:
        server.wait_ready()
        _push(client, "cube-movement", seed)
        first = _grasp(client, next(iter(REQUESTS)), seed)
        for n, task in enumerate([*PAPER_TASKS] * ROUNDS, seed + 1):
            times[PUSH].append(_push(client, task, n))
            for row in REQUESTS:
                times[row].append(_grasp(client, row, n))
    medians = {row: statistics.median(seconds) for row, seconds in times.items()}
    lines = [
        f"| {row} | {mid:.2f} | {max(times[row]):.2f} | {mid / medians[PUSH]:.2f} |" for row, mid in medians.items()
    ]
    header = ["| Warm request | Median seconds | Worst | In push plans |", "| --- | --- | --- | --- |"]
    return "\n".join([*header, *lines, f"\nThe first grasp, which loads its models, takes {first:.1f} s."])
