"""The queue's tables. Times are seconds since the epoch; JSON columns hold the values of `jobs.queue`."""

from typing import Any, Literal

from sqlalchemy import JSON, ForeignKey, String, update
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from oddlane.jobs.store.database import Base

JobState = Literal["queued", "running", "done", "failed", "cancelled", "terminal"]
"""`terminal` is a search at the terminal, which shares the table of tasks. The queue leaves it alone."""
TaskState = Literal["waiting", "leased", "done", "dropped"]
QueueName = Literal["build", "cpu", "gpu"]
Document = dict[str, Any]

UNFINISHED_JOB: tuple[JobState, ...] = ("queued", "running")
UNFINISHED_TASK: tuple[TaskState, ...] = ("waiting", "leased")


class Claimable:
    """A row that one scheduler at a time claims, whenever `calls` is ahead of `calls_served`."""

    calls: Mapped[int] = mapped_column(default=1)
    calls_served: Mapped[int] = mapped_column(default=0)
    attempt: Mapped[int] = mapped_column(default=0)
    lease_until: Mapped[float] = mapped_column(default=0.0)


class JobRow(Claimable, Base):
    __tablename__ = "jobs"
    # A job's id is in comments and links, so SQLite must not hand out a deleted one again.
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[str]
    priority: Mapped[int]
    state: Mapped[JobState] = mapped_column(String, default="queued", index=True)
    spec: Mapped[Document] = mapped_column(JSON, deferred=True)
    result: Mapped[Document | None] = mapped_column(JSON, deferred=True)
    pins: Mapped[dict[str, str]] = mapped_column(JSON, default=dict)
    """For each queue, the kind of hardware that took the job's first task and so must take the rest."""
    no_worker: Mapped[Document | None] = mapped_column(JSON)
    no_worker_since: Mapped[float | None]
    errors: Mapped[int] = mapped_column(default=0)
    problem: Mapped[str] = mapped_column(default="")
    refused: Mapped[bool] = mapped_column(default=False)
    news_at: Mapped[float | None] = mapped_column(index=True)
    """When to tell the bot of a change to the job. None if it has been told."""
    created: Mapped[float]
    finished: Mapped[float | None]


class TaskRow(Base):
    __tablename__ = "tasks"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), index=True)
    job: Mapped[JobRow] = relationship()
    build_key: Mapped[str | None] = mapped_column(index=True)
    """For a build, a digest of what is built."""
    queue: Mapped[QueueName] = mapped_column(String)
    hardware: Mapped[str | None]
    builds: Mapped[list[str]] = mapped_column(JSON, default=list)
    """The keys of the job's build tasks that it waits for."""
    state: Mapped[TaskState] = mapped_column(String, default="waiting", index=True)
    payload: Mapped[Document] = mapped_column(JSON, deferred=True)
    result: Mapped[Document | None] = mapped_column(JSON, deferred=True)
    doing: Mapped[str] = mapped_column(default="")
    worker: Mapped[str | None]
    attempt: Mapped[int] = mapped_column(default=0)
    secret: Mapped[str] = mapped_column(default="")
    lease_until: Mapped[float] = mapped_column(default=0.0)
    """While it is waiting, the end of the pause after an error."""
    errors: Mapped[int] = mapped_column(default=0)
    losses: Mapped[int] = mapped_column(default=0)
    created: Mapped[float]
    started: Mapped[float | None]
    finished: Mapped[float | None]
    worker_seconds: Mapped[float | None]
    """How long the task took, by the worker's clock."""


class WorkerRow(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    capabilities: Mapped[Document] = mapped_column(JSON)
    alive_until: Mapped[float]


class PeriodicRow(Claimable, Base):
    __tablename__ = "periodic_tasks"

    name: Mapped[str] = mapped_column(primary_key=True)
    last_run: Mapped[float] = mapped_column(default=0.0)


class ClockRow(Base):
    """One row, which is also the queue's lock."""

    __tablename__ = "queue_clock"

    id: Mapped[int] = mapped_column(primary_key=True)
    last_sweep: Mapped[float]
    hearing_since: Mapped[float]
    """Since when the broker, the database and a scheduler have all been up."""


def lock_queue(session: Session) -> None:
    """Locks the queue until the commit. Its transactions are short, so they can run one at a time."""
    session.execute(update(ClockRow).values(id=ClockRow.id).execution_options(synchronize_session=False))
