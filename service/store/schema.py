"""The tables. A change here needs a migration in `migrations/versions`.

A plan is a task with one job, and an episode is a task with one job a step. A job is pending while it has no answer and
its task has not ended, so the tables are the queue as well as the record. JSON is kept as text, byte for byte.
"""

import sqlalchemy as sa

metadata = sa.MetaData()

tasks = sa.Table(
    "tasks",
    metadata,
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("id", sa.String, nullable=False, unique=True),
    sa.Column("kind", sa.String, nullable=False),
    sa.Column("status", sa.String, nullable=False),
    sa.Column("request", sa.Text, nullable=False),
    sa.Column("error", sa.Text),
    sa.Column("robot", sa.String),
    sa.Column("key", sa.String, unique=True),
    sa.Column("digest", sa.String, nullable=False),
    sa.Column("next_step", sa.Integer, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("ended", sa.Double),
    sa.Index("tasks_by_status", "kind", "status"),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("task", sa.String, sa.ForeignKey("tasks.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("n", sa.Integer, primary_key=True),
    sa.Column("digest", sa.String, nullable=False),
    sa.Column("strikes", sa.Integer, nullable=False),
    sa.Column("answer", sa.Text),
    sa.Column("state", sa.Text),
)

files = sa.Table(
    "files",
    metadata,
    sa.Column("task", sa.String, sa.ForeignKey("tasks.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("n", sa.Integer, primary_key=True),
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

robots = sa.Table(
    "robots",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("setup", sa.Text, nullable=False),
)
