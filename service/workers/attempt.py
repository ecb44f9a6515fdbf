"""One try at one job, in a thread of its own: from the store, through a worker, and back into the store."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar, get_args

from keyplan.core.decode import decode_frame
from keyplan.core.errors import FailureCode, KeyplanError
from keyplan.core.frame import Frame
from keyplan.core.wire import EpisodeRequest, Failure, GraspTask, HandTask
from keyplan.service import telemetry
from keyplan.service.refusals import Refusal
from keyplan.service.store.ledger import JobId, Ledger, Outcome, Started
from keyplan.service.store.records import Records
from keyplan.service.store.rows import plan_task
from keyplan.service.workers.slots import Slots, Ticket
from keyplan.service.workers.work import GraspWork, HandWork, PlanWork, StepWork, Stopped, Work, Worker, WorkerLost

MAX_TRIES = 3
T = TypeVar("T")
log = logging.getLogger(__name__)


@dataclass(eq=False)
class Job:
    id: JobId
    order: int
    frame: Frame | None = None
    """A step's frame, where it is still at hand from checking the upload."""
    ticket: Ticket | None = None
    stage: str | None = None
    stage_began: float = field(default_factory=time.perf_counter)
    stop: threading.Event = field(default_factory=threading.Event)

    @property
    def urgent(self) -> bool:
        """A robot stands still until its step is answered."""
        return self.id.kind == "episode"

    @property
    def kind(self) -> str:
        return "step" if self.urgent else "plan"

    def time_stage(self, stage: str | None) -> None:
        """Books the time since the last booking to `stage`."""
        began, self.stage_began = self.stage_began, time.perf_counter()
        telemetry.STAGE_SECONDS.labels(self.kind, stage or "queued").observe(self.stage_began - began)


def failure(code: str, detail: str) -> Outcome:
    return Outcome("failed", Failure(code=code, detail=telemetry.redact(detail)))


@dataclass
class Attempt:
    """Begins holding the slot of worker `index`; `holding` tells whether it still does."""

    job: Job
    index: int
    worker: Worker
    slots: Slots
    ledger: Ledger
    records: Records
    holding: bool = True
    _strikes: int = 0

    def run(self, load_error: str | None) -> None:
        """Raises WorkerLost where the job should be tried again."""
        job = self.job
        try:
            started = self._stubbornly(lambda: self.ledger.start(job.id))
            if started is None:
                return
            self._strikes = started.strikes
            outcome = failure("internal", load_error) if load_error else self._compute(started)
            job.time_stage(job.stage)
            if self._stubbornly(lambda: self.ledger.finish(job.id, outcome)):
                ending = outcome.error.code if outcome.error else "push" if outcome.status == "running" else "succeeded"
                telemetry.JOBS.labels(job.kind, ending).inc()
                log.info("ended: %s", ending)
        except Stopped:
            log.info("stopped")
            self.ledger.set_strikes(job.id, self._strikes)

    def _compute(self, started: Started) -> Outcome:
        if started.strikes >= MAX_TRIES:
            detail = f"This {self.job.kind} was at work each of the {MAX_TRIES} times that its worker died"
            return failure("internal", f"{detail}, so it is not tried again. The server's log may say why.")
        log.info("started%s", f", try {started.strikes + 1} of {MAX_TRIES}" if started.strikes else "")
        try:
            return self.worker.run(self._stubbornly(lambda: self._work(started)), self._progress)
        except WorkerLost:
            raise
        except KeyplanError as error:
            return failure(error.code if error.code in get_args(FailureCode) else "internal", error.detail)
        except Exception as error:
            log.exception("failed unexpectedly")
            return failure("internal", f"The planner met a fault of its own ({type(error).__name__}); see its log.")

    def _work(self, started: Started) -> Work:
        job = self.job.id
        if job.kind == "plan":
            task = plan_task(started.request)
            if isinstance(task, HandTask) and not task.setup.camera:
                return HandWork(task, self.records.file("plan", job.task, 0, "points"))
            upload = self.records.upload("plan", job.task)
            if isinstance(task, HandTask):
                return HandWork(task, upload)
            return GraspWork(task, upload) if isinstance(task, GraspTask) else PlanWork(task, upload)
        request, frame = EpisodeRequest.model_validate_json(started.request), self.job.frame
        if frame is None:
            upload = self.records.upload("episode", job.task, job.n)
            frame = decode_frame(upload.image, upload.depth, request.setup)
        return StepWork(request, started.state, job.n, frame)

    def _progress(self, stage: str) -> None:
        """The slot is given up while a VLM answers, and lent by a plan to any step that waits."""
        job = self.job
        if stage != job.stage:
            job.time_stage(job.stage)
            job.stage = stage
        if self.holding and (stage == "asking" or (not job.urgent and self.slots.wanted_urgently(self.index))):
            self._stubbornly(lambda: self.ledger.set_strikes(job.id, self._strikes))
            self.holding = False
            self.slots.release(self.index)
        if not self.holding and stage != "asking" and not job.stop.is_set():
            granted = threading.Event()
            self.slots.request(Ticket(job.urgent, job.order, lambda _: granted.set(), self.index))
            granted.wait()
            self.holding = True
            self._stubbornly(lambda: self.ledger.set_strikes(job.id, self._strikes + 1))
        if job.stop.is_set():
            raise Stopped

    def _stubbornly(self, use_store: Callable[[], T]) -> T:
        """Accepted work waits out a full disk or a database that is down."""
        while True:
            try:
                return use_store()
            except Refusal:
                if self.job.stop.wait(1.0):
                    raise Stopped from None
