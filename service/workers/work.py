"""A unit of work and who does it. Every kind of work can be pickled, so a worker may be in another process."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np
from pydantic import BaseModel

from keyplan.core.decode import decode_frame
from keyplan.core.frame import Frame
from keyplan.core.loading import uncollected
from keyplan.core.wire import EpisodeRequest, GraspTask, HandTask, Status, Task
from keyplan.grasping.hand.shape import Shape
from keyplan.service.imports import importing
from keyplan.service.store.intake import Upload
from keyplan.service.store.ledger import Outcome

if TYPE_CHECKING:
    from keyplan.planners.pipeline import Pipeline

Progress = Callable[[str], None]
Loader = Callable[[], "Pipeline"]


def _storable(answer: BaseModel) -> str:
    """A NaN is written as null and cannot be read back; it must fail its own job, and not every list that holds it."""
    text = answer.model_dump_json()
    type(answer).model_validate_json(text)
    return text


@dataclass(frozen=True)
class PlanWork:
    task: Task
    upload: Upload

    def __call__(self, pipeline: "Pipeline", progress: Progress) -> Outcome:
        done = pipeline.plan(self.task, self.upload.image, self.upload.depth, progress)
        return Outcome("succeeded", None, _storable(done.result), done.scene.model_dump_json(), done.preview)


@dataclass(frozen=True)
class GraspWork:
    task: GraspTask
    upload: Upload

    def __call__(self, pipeline: "Pipeline", progress: Progress) -> Outcome:
        with importing():
            from keyplan.grasping.planner import plan_grasp

        done = plan_grasp(pipeline.data_dir, self.task, self.upload.image, self.upload.depth, progress)
        return Outcome("succeeded", None, _storable(done.result), None, done.preview)


@dataclass(frozen=True)
class HandWork:
    task: HandTask
    source: Upload | bytes
    """A picture with its depth, or a `ShapeUpload`'s points."""

    def __call__(self, pipeline: "Pipeline", progress: Progress) -> Outcome:
        with importing():
            from keyplan.grasping.hand.job import plan_hand

        source: Shape | Frame
        if isinstance(self.source, Upload):
            source = decode_frame(self.source.image, self.source.depth, self.task.setup)
        else:
            source = Shape(np.frombuffer(self.source, "<f8").reshape(-1, 3).copy())
        done = plan_hand(pipeline.data_dir, self.task, source, progress)
        return Outcome("succeeded", None, _storable(done.result), None, done.preview, done.hand)


@dataclass(frozen=True)
class StepWork:
    request: EpisodeRequest
    state: str | None
    n: int
    frame: Frame

    def __call__(self, pipeline: "Pipeline", progress: Progress) -> Outcome:
        done = pipeline.step(self.request, self.state, self.n, self.frame, progress)
        record = done.record
        status: Status = record.status if record.status in ("succeeded", "failed") else "running"
        return Outcome(status, record.error, _storable(record), done.state)


Work = PlanWork | GraspWork | HandWork | StepWork


class Stopped(BaseException):
    """Unwinds the pipeline when its job is cancelled or the server shuts down."""


class WorkerLost(Exception):
    """The worker's process died, with whatever it was doing."""


class Worker(Protocol):
    def load(self) -> None:
        """Returns once the models are ready, at first or after the worker was lost."""

    def run(self, work: Work, progress: Progress) -> Outcome:
        """`progress` is called in this thread, and the work stands still until it returns."""


class LocalWorker:
    """The pipeline in this process."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def load(self) -> None:
        with uncollected():
            self._pipeline = self._loader()

    def run(self, work: Work, progress: Progress) -> Outcome:
        return work(self._pipeline, progress)
