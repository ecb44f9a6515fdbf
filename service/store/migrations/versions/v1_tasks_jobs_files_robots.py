"""The first schema."""

from alembic import op
from sqlalchemy import Column, Double, ForeignKey, Integer, LargeBinary, String, Text

revision = "1"
down_revision = None


def _job_key() -> tuple[Column[str], Column[int]]:
    return (
        Column("task", String, ForeignKey("tasks.id", ondelete="CASCADE"), primary_key=True),
        Column("n", Integer, primary_key=True),
    )


def upgrade() -> None:
    op.create_table(
        "tasks",
        Column("position", Integer, primary_key=True),
        Column("id", String, nullable=False, unique=True),
        Column("kind", String, nullable=False),
        Column("status", String, nullable=False),
        Column("request", Text, nullable=False),
        Column("error", Text),
        Column("robot", String),
        Column("key", String, unique=True),
        Column("digest", String, nullable=False),
        Column("next_step", Integer, nullable=False),
        Column("created", Double, nullable=False),
        Column("ended", Double),
    )
    op.create_index("tasks_by_status", "tasks", ["kind", "status"])
    op.create_table(
        "jobs",
        *_job_key(),
        Column("digest", String, nullable=False),
        Column("strikes", Integer, nullable=False),
        Column("answer", Text),
        Column("state", Text),
    )
    op.create_table(
        "files", *_job_key(), Column("name", String, primary_key=True), Column("data", LargeBinary, nullable=False)
    )
    op.create_table("robots", Column("name", String, primary_key=True), Column("setup", Text, nullable=False))
