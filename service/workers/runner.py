"""Keeps every pending job moving: queues it, starts it when a slot is free, and queues it again if its worker dies."""

import itertools
import logging
import threading
from collections.abc import Callable, Sequence

from keyplan.core.errors import KeyplanError
from keyplan.core.frame import Frame
from keyplan.service import telemetry
from keyplan.service.store.ledger import JobId, Ledger
from keyplan.service.store.records import Records
from keyplan.service.workers.attempt import Attempt, Job
from keyplan.service.workers.slots import Slots, Ticket
from keyplan.service.workers.work import Worker, WorkerLost

MAX_PLANS_BEGUN = 32
"""Plans that wait for a VLM hold their pictures in memory."""
MAX_FRAMES_KEPT = 16
log = logging.getLogger(__name__)


def _spawn(target: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=target, args=arguments, daemon=True).start()


class Runner:
    """`notify` is told a task's id whenever one of its jobs ends."""

    def __init__(
        self, workers: Sequence[Worker], ledger: Ledger, records: Records, notify: Callable[[str], None]
    ) -> None:
        self._workers, self._ledger, self._records, self._notify = workers, ledger, records, notify
        self._slots = Slots()
        self._order = itertools.count()
        self._changed = threading.Condition()
        self._jobs: dict[JobId, Job] = {}
        self._begun: set[Job] = set()
        self._ready: set[int] = set()
        self._load_errors: dict[int, str] = {}
        self.draining = False
        telemetry.WORKERS.set_function(lambda: len(self._ready))

    def start(self) -> None:
        """Returns at once; the models load in the background while the stored jobs wait."""
        for job in self._ledger.recover():
            log.info("%s was left unfinished and is queued again", job)
            self.submit(job)
        for index in range(len(self._workers)):
            _spawn(self._load, index)

    @property
    def ready(self) -> bool:
        return bool(self._ready)

    @property
    def load_error(self) -> str | None:
        """Why there will never be a worker, if that is so."""
        return self._load_errors.get(0) if len(self._load_errors) == len(self._workers) else None

    def stage(self, job_id: JobId) -> str | None:
        job = self._jobs.get(job_id)
        return job.stage if job else None

    def submit(self, job_id: JobId, frame: Frame | None = None) -> None:
        with self._changed:
            kept = sum(job.frame is not None for job in self._jobs.values())
            job = self._jobs[job_id] = Job(job_id, next(self._order), frame if kept < MAX_FRAMES_KEPT else None)
        telemetry.UNFINISHED.labels(job.kind).inc()
        self._enqueue(job)

    def cancel(self, task_id: str) -> None:
        """Stops the work on a task that has been ended or deleted in the store."""
        with self._changed:
            jobs = [job for job in self._jobs.values() if job.id.task == task_id and not job.stop.is_set()]
        for job in jobs:
            job.stop.set()
            telemetry.JOBS.labels(job.kind, "cancelled").inc()
            if job.ticket and self._slots.withdraw(job.ticket):
                self._forget(job)
        self._notify(task_id)

    def drain(self, seconds: float) -> None:
        """Lets begun jobs finish, and then stops those that have not. All else stays stored for the next start."""
        self.draining = True
        with self._changed:
            self._changed.wait_for(lambda: all(job.stop.is_set() for job in list(self._begun)), seconds)
            self.interrupt()
            self._changed.wait_for(lambda: not self._begun, 2.0)

    def interrupt(self) -> None:
        with self._changed:
            for job in list(self._begun):
                job.stop.set()
            self._changed.notify_all()

    def _load(self, index: int) -> None:
        """Opens the worker's slot once it is loaded. When no worker can load, jobs get a slot in which to fail."""
        try:
            self._workers[index].load()
        except Exception as error:
            log.error(
                "Worker %d cannot load its models: %s", index, error, exc_info=not isinstance(error, KeyplanError)
            )
            with self._changed:
                self._load_errors[index] = telemetry.redact(f"The models could not be loaded: {error}")
                if not self.load_error:
                    return
        else:
            self._ready.add(index)
            log.info("Worker %d is ready", index)
        self._slots.release(index)

    def _enqueue(self, job: Job) -> None:
        def eligible() -> bool:
            return not self.draining and (job.urgent or len(self._begun) < MAX_PLANS_BEGUN)

        def begin(index: int) -> None:
            self._begun.add(job)
            _spawn(self._attempt, job, index)

        job.ticket = Ticket(job.urgent, job.order, begin, eligible=eligible)
        self._slots.request(job.ticket)

    def _attempt(self, job: Job, index: int) -> None:
        telemetry.job_label.set(str(job.id))
        attempt = Attempt(job, index, self._workers[index], self._slots, self._ledger, self._records)
        lost = False
        try:
            attempt.run(self.load_error)
        except WorkerLost:
            log.warning("lost worker %d, and is queued again", index)
            lost = True
        finally:
            with self._changed:
                self._begun.discard(job)
                self._changed.notify_all()
            if lost:
                job.stage = None
                self._enqueue(job)
            else:
                self._forget(job)
            if attempt.holding and lost:
                self._ready.discard(index)
                _spawn(self._load, index)
            elif attempt.holding:
                self._slots.release(index)
            else:
                self._slots.dispatch()

    def _forget(self, job: Job) -> None:
        with self._changed:
            del self._jobs[job.id]
        job.ticket = None
        telemetry.UNFINISHED.labels(job.kind).dec()
        self._notify(job.id.task)
