"""The seconds of a warm grasp request beside a warm push plan, both from RGB-D through one server."""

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

KINDS = ("hammer", "wrench", "knife", "mug")


def _seconds(plan: Plan, began: float) -> float:
    if plan.error:
        raise KeyplanError(plan.error.code, f"{plan.instruction}: {plan.error.detail}")
    return time.perf_counter() - began


def _grasp(client: Client, seed: int) -> float:
    rng = np.random.default_rng([HELD_OUT, seed])
    photo = photograph(lay_out([random_tool(kind, rng) for kind in KINDS], rng, 0.04), rng)
    depth, began = np.round(photo.depth * 1000).astype(np.uint16), time.perf_counter()
    return _seconds(client.grasp(photo.rgb, "knock in the nail", depth=depth, setup=photo.setup), began)


def _push(client: Client, task: str, seed: int) -> float:
    trial = Trial(task, seed)
    shot = trial.shoot()
    depth, began = np.round(shot.depth * 1000).astype(np.uint16), time.perf_counter()
    return _seconds(client.plan(shot.rgb, trial.task.instruction, depth=depth, setup=trial.renderer.setup), began)


def measure(seed: int) -> str:
    """Medians over one plan of each of the paper's tasks, and as many grasps among four tools, taken in turn."""
    with TemporaryDirectory() as folder, ServerProcess(Path(folder)) as server, Client(server.url) as client:
        server.wait_ready()
        _push(client, "cube-movement", seed)
        first = _grasp(client, seed)
        pairs = [(_grasp(client, seed + n), _push(client, task, seed + n)) for n, task in enumerate(PAPER_TASKS, 1)]
    grasp, push = (statistics.median(times) for times in zip(*pairs, strict=True))
    rows = {"First grasp, loading its models": first, "Warm grasp": grasp, "Warm push plan": push}
    lines = [f"| {name} | {seconds:.2f} |" for name, seconds in rows.items()]
    return "\n".join(
        ["| Request | Seconds |", "| --- | --- |", *lines, f"\nA grasp takes {grasp / push:.2f} push plans."]
    )
