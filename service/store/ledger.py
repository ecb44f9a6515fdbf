"""The workers' side of the store: what is pending, how often it has been tried, and its answer."""

from dataclasses import dataclass, field

import sqlalchemy as sa

from keyplan.core.wire import Failure, Status
from keyplan.service.store.database import Database
from keyplan.service.store.rows import UNFINISHED, TaskKind, end_task, job_row
from keyplan.service.store.schema import files, jobs, tasks


@dataclass(frozen=True)
class JobId:
    kind: TaskKind
    task: str
    n: int = 0

    def __str__(self) -> str:
        return f"plan {self.task}" if self.kind == "plan" else f"episode {self.task} step {self.n}"


@dataclass(frozen=True)
class Started:
    request: str
    state: str | None
    """What the previous step left."""
    strikes: int
    """How many earlier tries were cut short while they computed."""


@dataclass(frozen=True)
class Outcome:
    """How a job ended. `status` is its task's, and so stays "running" after a step that pushes."""

    status: Status
    error: Failure | None = None
    answer: str | None = None
    state: str | None = None
    preview: bytes | None = field(default=None, repr=False)
    hand: bytes | None = field(default=None, repr=False)


def _update(job: JobId) -> sa.Update:
    return jobs.update().where(jobs.c.task == job.task, jobs.c.n == job.n)


def _is_live(connection: sa.Connection, job: JobId) -> bool:
    return connection.execute(sa.select(tasks.c.id).where(tasks.c.id == job.task, UNFINISHED)).first() is not None


class Ledger:
    """A job carries a strike for as long as it computes, so a crash leaves one on exactly the job that was at work."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def recover(self) -> list[JobId]:
        """The pending jobs, oldest first. Plans that were running are queued again."""
        pending = sa.select(tasks.c.kind, jobs.c.task, jobs.c.n).join_from(tasks, jobs)
        pending = pending.where(UNFINISHED, jobs.c.answer.is_(None)).order_by(tasks.c.position)
        with self._database.write() as connection:
            interrupted = tasks.update().where(tasks.c.kind == "plan", tasks.c.status == "running")
            connection.execute(interrupted, {"status": "queued"})
            return [JobId(*row) for row in connection.execute(pending)]

    def start(self, job: JobId) -> Started | None:
        """Gives the job its strike. None where it is no longer wanted."""
        with self._database.write() as connection:
            row = job_row(connection, job.task, job.n)
            if row is None or row.answer is not None:
                return None
            running = tasks.update().where(tasks.c.id == job.task, UNFINISHED).returning(tasks.c.request)
            request = connection.execute(running, {"status": "running"}).scalar()
            if request is None:
                return None
            connection.execute(_update(job), {"strikes": row.strikes + 1})
            previous = job_row(connection, job.task, job.n - 1)
            return Started(request, previous.state if previous else None, row.strikes)

    def set_strikes(self, job: JobId, strikes: int) -> None:
        with self._database.write() as connection:
            connection.execute(_update(job), {"strikes": strikes})

    def finish(self, job: JobId, outcome: Outcome) -> bool:
        """False where the task was cancelled or deleted meanwhile, and the outcome is dropped."""
        with self._database.write() as connection:
            if not _is_live(connection, job):
                return False
            answered = _update(job).where(jobs.c.answer.is_(None))
            if not connection.execute(answered, {"answer": outcome.answer, "state": outcome.state}).rowcount:
                return False
            for name, data in (("preview", outcome.preview), ("hand", outcome.hand)):
                if data:
                    connection.execute(files.insert(), {"task": job.task, "n": job.n, "name": name, "data": data})
            return outcome.status == "running" or end_task(connection, job.task, outcome.status, outcome.error)
