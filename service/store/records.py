"""Reading, ending and removing stored plans and episodes; and the robots that have registered."""

from typing import Generic, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel, Field

from keyplan.core.errors import InputError
from keyplan.core.setup import Setup
from keyplan.core.wire import Episode, EpisodeRequest, Failure, Plan, StepRecord, Task
from keyplan.service.store.database import Database
from keyplan.service.store.intake import Upload
from keyplan.service.store.rows import (
    UNFINISHED,
    Row,
    TaskKind,
    as_episode,
    as_plan,
    as_step,
    end_task,
    job_row,
    plan_task,
    task_row,
)
from keyplan.service.store.schema import files, jobs, robots, tasks

T = TypeVar("T")
_PLANS = sa.select(tasks, jobs.c.answer).join_from(tasks, jobs)


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(default=None, description="The `cursor` of the next page.")


class Records:
    def __init__(self, database: Database) -> None:
        self._database = database

    def plan(self, plan_id: str) -> Plan:
        with self._database.read() as connection:
            task = task_row(connection, "plan", plan_id)
            job = job_row(connection, plan_id, 0)
        return as_plan(task, job.answer if job else None)

    def request(self, kind: TaskKind, task_id: str) -> Task:
        with self._database.read() as connection:
            request = task_row(connection, kind, task_id).request
        return plan_task(request) if kind == "plan" else EpisodeRequest.model_validate_json(request)

    def episode(self, episode_id: str, first_step: int = 0) -> Episode:
        steps = sa.select(jobs.c.n, jobs.c.answer).where(jobs.c.task == episode_id, jobs.c.n >= first_step)
        with self._database.read() as connection:
            task = task_row(connection, "episode", episode_id)
            rows = connection.execute(steps.order_by(jobs.c.n)).all()
        return as_episode(task, [as_step(task, row) for row in rows])

    def _job(self, kind: TaskKind, task_id: str, n: int) -> tuple[Row, Row]:
        with self._database.read() as connection:
            task = task_row(connection, kind, task_id)
            job = job_row(connection, task_id, n)
        if job is None:
            raise InputError("not_found", f"Step {n} has not been sent. The next step is {task.next_step}.", 404)
        return task, job

    def step(self, episode_id: str, n: int) -> StepRecord:
        return as_step(*self._job("episode", episode_id, n))

    def state(self, kind: TaskKind, task_id: str, n: int = 0) -> str | None:
        """As JSON: a plan's scene, or what a step handed to the next."""
        state: str | None = self._job(kind, task_id, n)[1].state
        return state

    def _files(self, kind: TaskKind, task_id: str, n: int, *names: str) -> dict[str, bytes]:
        """The first name is required."""
        wanted = sa.select(files.c.name, files.c.data)
        wanted = wanted.where(files.c.task == task_id, files.c.n == n, files.c.name.in_(names))
        with self._database.read() as connection:
            task = task_row(connection, kind, task_id)
            found = {row.name: row.data for row in connection.execute(wanted)}
        if names[0] not in found:
            owner = f"This plan ({task.status})" if kind == "plan" else f"Step {n} of this episode"
            raise InputError("not_found", f"{owner} has no {names[0]}.", 404)
        return found

    def file(self, kind: TaskKind, task_id: str, n: int, name: str) -> bytes:
        return self._files(kind, task_id, n, name)[name]

    def upload(self, kind: TaskKind, task_id: str, n: int = 0) -> Upload:
        found = self._files(kind, task_id, n, "image", "depth")
        return Upload(found["image"], found.get("depth"))

    def _page(self, kind: TaskKind, limit: int, cursor: str | None) -> tuple[list[Row], str | None]:
        query = (_PLANS if kind == "plan" else tasks.select()).where(tasks.c.kind == kind)
        if cursor:
            query = query.where(tasks.c.position < int(cursor))
        with self._database.read() as connection:
            rows = list(connection.execute(query.order_by(tasks.c.position.desc()).limit(limit + 1)))
        return rows[:limit], str(rows[limit - 1].position) if len(rows) > limit else None

    def plans(self, limit: int, cursor: str | None) -> Page[Plan]:
        rows, following = self._page("plan", limit, cursor)
        return Page[Plan](items=[as_plan(row, row.answer) for row in rows], next=following)

    def episodes(self, limit: int, cursor: str | None) -> Page[Episode]:
        rows, following = self._page("episode", limit, cursor)
        return Page[Episode](items=[as_episode(row, []) for row in rows], next=following)

    def cancel(self, kind: TaskKind, task_id: str, detail: str) -> bool:
        """False for what has ended already, which stays as it is."""
        with self._database.write() as connection:
            task_row(connection, kind, task_id)
            return end_task(connection, task_id, "cancelled", Failure(code="cancelled", detail=detail))

    def delete(self, kind: TaskKind, task_id: str) -> None:
        with self._database.write() as connection:
            task_row(connection, kind, task_id)
            connection.execute(tasks.delete().where(tasks.c.id == task_id))

    def ended_before(self, moment: float) -> list[tuple[TaskKind, str]]:
        """`moment` is in seconds since the epoch."""
        with self._database.read() as connection:
            rows = connection.execute(sa.select(tasks.c.kind, tasks.c.id).where(tasks.c.ended < moment))
            return [(row.kind, row.id) for row in rows]

    def robots(self) -> dict[str, Setup]:
        with self._database.read() as connection:
            rows = connection.execute(robots.select().order_by(robots.c.name))
            return {row.name: Setup.model_validate_json(row.setup) for row in rows}

    def set_robot(self, name: str, setup: Setup | None) -> None:
        """None forgets it."""
        with self._database.write() as connection:
            connection.execute(robots.delete().where(robots.c.name == name))
            if setup:
                connection.execute(robots.insert(), {"name": name, "setup": setup.model_dump_json()})

    def next_episode(self, robot: str) -> str | None:
        oldest = sa.select(tasks.c.id).where(tasks.c.kind == "episode", UNFINISHED, tasks.c.robot == robot)
        with self._database.read() as connection:
            return connection.execute(oldest.order_by(tasks.c.position).limit(1)).scalar()
