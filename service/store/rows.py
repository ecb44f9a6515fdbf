"""Queries that the store's parts share, and rows as wire types."""

import hashlib
import time
from datetime import UTC, datetime
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import TypeAdapter

from keyplan.core.errors import InputError
from keyplan.core.wire import (
    Episode,
    EpisodeRequest,
    Failure,
    GraspResult,
    GraspTask,
    HandResult,
    HandTask,
    Plan,
    PlanResult,
    Status,
    StepRecord,
    Task,
)
from keyplan.service.store.schema import jobs, tasks

TaskKind = Literal["plan", "episode"]
Row = sa.Row[*tuple[Any, ...]]
UNFINISHED = tasks.c.status.in_(["queued", "running"])

_TASK = tasks.select().where(tasks.c.id == sa.bindparam("id"), tasks.c.kind == sa.bindparam("kind"))
_JOB = jobs.select().where(jobs.c.task == sa.bindparam("id"), jobs.c.n == sa.bindparam("number"))
_REQUEST: TypeAdapter[Task] = TypeAdapter(Task | GraspTask | HandTask)
_RESULT: TypeAdapter[PlanResult] = TypeAdapter(PlanResult | GraspResult | HandResult)


def digest(*parts: bytes | None) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part or b"").digest() for part in parts)).hexdigest()


def task_row(connection: sa.Connection, kind: TaskKind, task_id: str) -> Row:
    row = None if "\0" in task_id else connection.execute(_TASK, {"id": task_id, "kind": kind}).first()
    if row is None:
        raise InputError("not_found", f"There is no such {kind}. GET /v1/{kind}s lists them.", 404)
    return row


def job_row(connection: sa.Connection, task_id: str, n: int) -> Row | None:
    return connection.execute(_JOB, {"id": task_id, "number": n}).first()


def end_task(connection: sa.Connection, task_id: str, status: Status, error: Failure | None) -> bool:
    """False where it had ended already: the first ending stands."""
    values = {"status": status, "error": error and error.model_dump_json(), "ended": time.time()}
    return connection.execute(tasks.update().where(tasks.c.id == task_id, UNFINISHED), values).rowcount > 0


def _error(task: Row) -> Failure | None:
    return Failure.model_validate_json(task.error) if task.error else None


def plan_task(request: str) -> Task:
    """A push's, a grasp's or a hand's."""
    return _REQUEST.validate_json(request)


def as_plan(task: Row, answer: str | None) -> Plan:
    return Plan(
        id=task.id,
        status=task.status,
        instruction=plan_task(task.request).instruction,
        created_at=datetime.fromtimestamp(task.created, UTC),
        error=_error(task),
        result=_RESULT.validate_json(answer) if answer else None,
    )


def as_step(task: Row, job: Row) -> StepRecord:
    """A step with no answer of its own shares its episode's fate."""
    if job.answer:
        return StepRecord.model_validate_json(job.answer)
    return StepRecord(step=job.n, status="failed" if task.ended else "planning", error=_error(task))


def as_episode(task: Row, steps: list[StepRecord]) -> Episode:
    return Episode(
        id=task.id,
        status=task.status,
        request=EpisodeRequest.model_validate_json(task.request),
        created_at=datetime.fromtimestamp(task.created, UTC),
        next_step=task.next_step,
        error=_error(task),
        steps=steps,
    )
