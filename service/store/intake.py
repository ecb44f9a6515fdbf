"""Accepting work: each plan, episode and step is stored once, whole, and in order."""

import time
import uuid
from dataclasses import dataclass

import sqlalchemy as sa

from keyplan.core.errors import InputError
from keyplan.core.wire import EpisodeRequest, Task
from keyplan.service.refusals import Refusal, try_later
from keyplan.service.settings import MAX_WAITING
from keyplan.service.store.database import Database
from keyplan.service.store.rows import UNFINISHED, Row, TaskKind, digest, job_row, task_row
from keyplan.service.store.schema import files, jobs, tasks

_WAITING = {
    "plan": sa.select(sa.func.count()).where(tasks.c.kind == "plan", tasks.c.status == "queued"),
    "episode": sa.select(sa.func.count())
    .join_from(tasks, jobs, (jobs.c.task == tasks.c.id) & (jobs.c.n == tasks.c.next_step - 1))
    .where(tasks.c.kind == "episode", tasks.c.status == "running", jobs.c.answer.is_(None)),
}


@dataclass(frozen=True)
class Upload:
    """A picture and its depth, as they were sent."""

    image: bytes
    depth: bytes | None

    @property
    def sent(self) -> tuple[bytes | None, ...]:
        return self.image, self.depth


@dataclass(frozen=True)
class ShapeUpload:
    """A shape's file as it was sent, and the points read from it, as rows of three little-endian doubles."""

    shape: bytes
    points: bytes

    @property
    def sent(self) -> tuple[bytes | None, ...]:
        return (self.shape,)


def _check_room(connection: sa.Connection, kind: TaskKind) -> None:
    if connection.execute(_WAITING[kind]).scalar_one() >= MAX_WAITING:
        what = "plans" if kind == "plan" else "steps"
        raise try_later("queue_full", f"{MAX_WAITING} {what} are waiting already. Try again in a few seconds.", 429)


def _stored_key(kind: TaskKind, key: str | None) -> str | None:
    return digest(kind.encode(), key.encode()) if key else None


def _keyed(connection: sa.Connection, kind: TaskKind, key: str | None) -> Row | None:
    return connection.execute(tasks.select().where(tasks.c.key == _stored_key(kind, key))).first() if key else None


def _repeated(connection: sa.Connection, kind: TaskKind, key: str | None, fingerprint: str) -> str | None:
    first = _keyed(connection, kind, key)
    if first and first.digest != fingerprint:
        detail = f"This Idempotency-Key was used for a different {kind}. Use a new key for each new request."
        raise InputError("idempotency_mismatch", detail)
    return str(first.id) if first else None


def _add_task(
    connection: sa.Connection,
    kind: TaskKind,
    request: Task,
    key: str | None,
    fingerprint: str,
    robot: str | None = None,
) -> str:
    task_id = uuid.uuid4().hex
    row = {
        "id": task_id,
        "kind": kind,
        "status": "queued",
        "request": request.model_dump_json(),
        "robot": robot,
        "key": _stored_key(kind, key),
        "digest": fingerprint,
        "next_step": 0,
        "created": time.time(),
    }
    connection.execute(tasks.insert(), row)
    return task_id


def _add_job(connection: sa.Connection, task_id: str, n: int, upload: Upload | ShapeUpload, fingerprint: str) -> None:
    connection.execute(jobs.insert(), {"task": task_id, "n": n, "digest": fingerprint, "strikes": 0})
    rows = [{"task": task_id, "n": n, "name": name, "data": data} for name, data in vars(upload).items() if data]
    connection.execute(files.insert(), rows)


def _is_new_step(connection: sa.Connection, episode_id: str, n: int, fingerprint: str) -> bool:
    """False for a step sent again with its own frame; anything else but the next step is a conflict."""
    episode = task_row(connection, "episode", episode_id)
    expected = episode.next_step
    if n < expected and (job := job_row(connection, episode_id, n)) and job.digest == fingerprint:
        return False
    if episode.ended:
        detail = f"The episode has ended ({episode.status}) and takes no more frames. Start a new one."
        raise Refusal("episode_ended", detail, 409, expected)
    if n != expected:
        cause = f"Step {n} was sent with another frame" if n < expected else f"Step {n} is out of order"
        raise Refusal("step_conflict", f"{cause}. Send a fresh frame as step {expected}.", 409, expected)
    if (previous := job_row(connection, episode_id, n - 1)) and previous.answer is None:
        detail = f"Step {n - 1} is still being planned. Wait for its answer, then send a fresh frame as step {n}."
        raise Refusal("step_pending", detail, 409, expected)
    return True


class Intake:
    def __init__(self, database: Database) -> None:
        self._database = database

    def check_room_for_plan(self, key: str | None) -> None:
        with self._database.read() as connection:
            if not _keyed(connection, "plan", key):
                _check_room(connection, "plan")

    def add_plan(self, task: Task, upload: Upload | ShapeUpload, key: str | None) -> tuple[str, bool]:
        """The plan's id, and whether it is new."""
        fingerprint = digest(task.model_dump_json().encode(), *upload.sent)
        with self._database.write() as connection:
            if plan_id := _repeated(connection, "plan", key, fingerprint):
                return plan_id, False
            _check_room(connection, "plan")
            plan_id = _add_task(connection, "plan", task, key, fingerprint)
            _add_job(connection, plan_id, 0, upload, fingerprint)
        return plan_id, True

    def repeated_episode(self, asked: EpisodeRequest, key: str | None) -> str | None:
        with self._database.read() as connection:
            return _repeated(connection, "episode", key, digest(asked.model_dump_json().encode()))

    def add_episode(self, asked: EpisodeRequest, completed: EpisodeRequest, key: str | None, robot: str | None) -> str:
        """`completed` is what was `asked` with the robot's setup filled in, which may differ when it is asked again."""
        fingerprint = digest(asked.model_dump_json().encode())
        with self._database.write() as connection:
            repeated = _repeated(connection, "episode", key, fingerprint)
            return repeated or _add_task(connection, "episode", completed, key, fingerprint, robot)

    def expects_step(self, episode_id: str, n: int, fingerprint: str) -> EpisodeRequest | None:
        """The episode's request if this step is new, and None if it is a repeat."""
        with self._database.read() as connection:
            if not _is_new_step(connection, episode_id, n, fingerprint):
                return None
            return EpisodeRequest.model_validate_json(task_row(connection, "episode", episode_id).request)

    def add_step(self, episode_id: str, n: int, upload: Upload, fingerprint: str) -> bool:
        """Whether the step is new."""
        with self._database.write() as connection:
            if not _is_new_step(connection, episode_id, n, fingerprint):
                return False
            _check_room(connection, "episode")
            _add_job(connection, episode_id, n, upload, fingerprint)
            advance = tasks.update().where(tasks.c.id == episode_id, UNFINISHED)
            connection.execute(advance, {"status": "running", "next_step": n + 1})
        return True
