"""The pipeline on Ray actors. Ray places them and restarts them; the server keeps the order of work and its record."""

import threading
import traceback
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any

from keyplan.core.errors import KeyplanError
from keyplan.service.store.ledger import Outcome
from keyplan.service.workers.work import Loader, LocalWorker, Progress, Stopped, Work, WorkerLost
from keyplan.simulation.cluster import connect

CPUS_A_WORKER = 2
Report = str | Outcome | Exception
"""The stage that a run has reached, or how it ended."""


class Host:
    """Lives in the actor. A run stands still at each stage until the server answers, just as it does in-process."""

    def __init__(self, loader: Loader) -> None:
        self._worker = LocalWorker(loader)
        self._loaded = False
        self._runs: dict[str, tuple[SimpleQueue[bool], SimpleQueue[Report]]] = {}

    def load(self) -> Exception | None:
        try:
            if not self._loaded:
                self._worker.load()
        except KeyplanError as error:
            return error
        self._loaded = True
        return None

    def begin(self, run: str, work: Work) -> Report:
        if not self._loaded:
            return WorkerLost()
        reports: SimpleQueue[Report] = SimpleQueue()
        self._runs[run] = SimpleQueue(), reports
        threading.Thread(target=self._run, args=(run, work), daemon=True).start()
        return reports.get()

    def resume(self, run: str, go_on: bool) -> Report:
        if run not in self._runs:
            return WorkerLost()
        orders, reports = self._runs[run]
        orders.put(go_on)
        return reports.get()

    def _run(self, run: str, work: Work) -> None:
        orders, reports = self._runs[run]

        def progress(stage: str) -> None:
            reports.put(stage)
            if not orders.get():
                raise Stopped

        ending: Report
        try:
            ending = self._worker.run(work, progress)
        except KeyplanError as error:
            ending = KeyplanError(error.code, error.detail)
        except (Exception, Stopped):
            ending = RuntimeError(traceback.format_exc())
        del self._runs[run]
        reports.put(ending)


class RayWorker:
    def __init__(self, ray: Any, actor: Any) -> None:
        self._ray, self._actor = ray, actor

    @contextmanager
    def _watched(self) -> Iterator[None]:
        errors = self._ray.exceptions
        try:
            yield
        except (errors.RayActorError, errors.OutOfMemoryError, errors.ObjectLostError) as error:
            raise WorkerLost from error

    def load(self) -> None:
        """Only this call is retried by Ray, which holds it until the actor is back."""
        if error := self._ray.get(self._actor.load.options(max_task_retries=-1).remote()):
            raise error

    def run(self, work: Work, progress: Progress) -> Outcome:
        run = uuid.uuid4().hex
        with self._watched():
            report: Report = self._ray.get(self._actor.begin.remote(run, work))
            while isinstance(report, str):
                go_on = False
                try:
                    progress(report)
                    go_on = True
                finally:
                    report = self._ray.get(self._actor.resume.remote(run, go_on))
        if isinstance(report, Exception):
            raise report
        return report


def ray_workers(address: str, count: int | None, loader: Loader) -> list[RayWorker]:
    """One a GPU, or one for every two cores of a cluster that has none, unless `count` says otherwise."""
    ray = connect(address)
    resources = ray.cluster_resources()
    gpus = int(resources.get("GPU", 0))
    needs = {"num_gpus": 1} if gpus else {"num_cpus": CPUS_A_WORKER}
    room = gpus or int(resources.get("CPU", 0)) // CPUS_A_WORKER
    if not (count or room):
        detail = f"The Ray cluster has neither a GPU nor {CPUS_A_WORKER} cores. Add a node, or set KEYPLAN_RAY_WORKERS."
        raise KeyplanError("ray_unavailable", detail)
    actor = ray.remote(max_restarts=-1, max_concurrency=512, **needs)(Host)
    return [RayWorker(ray, actor.remote(loader)) for _ in range(count or room)]
