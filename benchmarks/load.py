"""A real server under load: simulated robots that never rest, and then a burst of plans."""

import asyncio
import itertools
import json
import multiprocessing
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import psutil

from keyplan.clients.client import Client
from keyplan.clients.daemon import Daemon
from keyplan.clients.hardware import Capture
from keyplan.core.wire import Step
from keyplan.service.process import ServerProcess
from keyplan.service.settings import MIB
from keyplan.simulation.robot import simulated_rig
from keyplan.simulation.tasks import PAPER_TASKS

PROBE_SECONDS = 0.05
Rows = dict[str, str]


def _spread(seconds: Sequence[float]) -> str:
    if not seconds:
        return "none"
    p50, p99 = np.percentile(seconds, [50, 99])
    scale, unit = (1, "s") if p50 >= 1 else (1000, "ms")
    return f"p50 {p50 * scale:.1f} {unit}, p99 {p99 * scale:.1f} {unit} (n = {len(seconds)})"


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count} x {name}" for name, count in sorted(counts.items()))


def _probe(url: str, stop_file: Path) -> list[float]:
    seconds = []
    with httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
        while not stop_file.exists():
            seconds.append(http.get("/healthz").raise_for_status().elapsed.total_seconds())
            time.sleep(PROBE_SECONDS)
    return seconds


@contextmanager
def _health_watched(url: str, rows: Rows) -> Iterator[None]:
    """The probe has a process of its own, so that it times the server and not this process's busy threads."""
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(_tally, Counter()).result()
        stop_file = Path(folder) / "stop"
        probing = pool.submit(_probe, url, stop_file)
        try:
            yield
        finally:
            stop_file.touch()
        rows["/healthz"] = _spread(probing.result())


@dataclass
class _Robots:
    """Robots that take the paper's tasks in turn until `steps` have been answered. Their arms take no time."""

    server: ServerProcess
    steps: int
    first_seconds: list[float] = field(default_factory=list)
    later_seconds: list[float] = field(default_factory=list)
    memory: list[float] = field(default_factory=list)
    endings: Counter[str] = field(default_factory=Counter)
    _seeds: Iterator[int] = field(default_factory=itertools.count)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def _note(self, step: Step, capture: Capture) -> None:
        (self.later_seconds if step.step else self.first_seconds).append(time.monotonic() - capture.taken_at)
        self.memory.append(psutil.Process(self.server.pid).memory_info().rss / MIB)

    def work(self, _robot: int) -> None:
        with Client(self.server.url) as client:
            while len(self.memory) < self.steps:
                seed = next(self._seeds)
                name, task = list(PAPER_TASKS.items())[seed % len(PAPER_TASKS)]
                rig = simulated_rig(name, seed)
                with rig.camera, rig.arm:
                    episode = Daemon(client, rig, on_step=self._note).run(task.instruction, seed=seed)
                with self._lock:
                    self.endings[episode.error.code if episode.error else episode.status] += 1


def run_robots(server: ServerProcess, robots: int, steps: int) -> Rows:
    fleet, health = _Robots(server, steps), Rows()
    with _health_watched(server.url, health), ThreadPoolExecutor(robots) as pool:
        began = time.monotonic()
        list(pool.map(fleet.work, range(robots)))
        seconds = time.monotonic() - began
    fifths = np.array_split(fleet.memory, min(5, len(fleet.memory)))
    return {
        "episodes": _tally(fleet.endings),
        "throughput": f"{len(fleet.memory) / seconds:.2f} steps a second",
        "first step, capture to answer": _spread(fleet.first_seconds),
        "later steps, capture to answer": _spread(fleet.later_seconds),
        "server's median MiB, by fifths of the run": ", ".join(f"{np.median(fifth):.0f}" for fifth in fifths),
    } | health


async def _ending(http: httpx.AsyncClient, location: str, sent_at: float) -> tuple[str, float]:
    while (plan := (await http.get(location, params={"wait": 60})).json())["status"] in ("queued", "running"):
        pass
    return plan["error"]["code"] if plan["error"] else plan["status"], time.monotonic() - sent_at


async def _burst(url: str, plans: int, finish: int) -> Rows:
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    async with httpx.AsyncClient(base_url=url, limits=limits, timeout=300, trust_env=False) as http:
        sample = (await http.get("/v1/samples")).json()["items"][0]
        path = f"/v1/samples/{sample['name']}"
        files = {
            "image": (await http.get(f"{path}/image.jpg")).content,
            "depth": (await http.get(f"{path}/depth.png")).content,
            "setup": json.dumps(sample["setup"]).encode(),
        }
        began = time.monotonic()
        forms = ({"instruction": sample["instruction"], "seed": seed} for seed in range(plans))
        answers = await asyncio.gather(*(http.post("/v1/plans", data=form, files=files) for form in forms))
        accepted = [answer.headers["Location"] for answer in answers if answer.status_code == 202]
        polls = [asyncio.create_task(_ending(http, location, began)) for location in accepted]
        ended = [await poll for poll in itertools.islice(asyncio.as_completed(polls), finish)]
        for location, poll in zip(accepted, polls, strict=True):
            if not poll.done():
                await http.post(f"{location}/cancel")
        await asyncio.gather(*polls)
    return {
        "answers": _tally(Counter(str(answer.status_code) for answer in answers)),
        "time to the answer": _spread([answer.elapsed.total_seconds() for answer in answers]),
        "plans": _tally(Counter(outcome for outcome, _ in ended)),
        "throughput": f"{len(ended) / ended[-1][1]:.2f} plans a second",
        "time to the result": _spread([seconds for _, seconds in ended]),
    }


def run_burst(server: ServerProcess, plans: int, finish: int) -> Rows:
    """Sends all the plans at once, each on its own connection; once `finish` have ended, the rest are cancelled."""
    health = Rows()
    with _health_watched(server.url, health):
        rows = asyncio.run(_burst(server.url, plans, finish))
    return rows | health
