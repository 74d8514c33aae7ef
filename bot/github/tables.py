"""The inbox, the outbox, and small facts that must outlive the process. Times are seconds since 1970."""

from typing import Any

from sqlalchemy import JSON, BigInteger, delete, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from oddlane.jobs.clock import is_pending
from oddlane.jobs.store.database import Base, racing_insert

FIRST_RETRY_SECONDS = 1
LONGEST_RETRY_SECONDS = 300


class Retried:
    failures: Mapped[int] = mapped_column(default=0)
    not_before: Mapped[float] = mapped_column(default=0.0)

    def put_off(self, now: float) -> None:
        self.not_before = now + min(FIRST_RETRY_SECONDS * 2 ** min(self.failures, 20), LONGEST_RETRY_SECONDS)
        self.failures += 1

    @property
    def is_put_off(self) -> bool:
        return is_pending(self.not_before, LONGEST_RETRY_SECONDS)


class EventRow(Retried, Base):
    __tablename__ = "events"

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[str]
    thread: Mapped[str] = mapped_column(index=True)
    event: Mapped[dict[str, Any]] = mapped_column(JSON)
    received: Mapped[float]
    waiting: Mapped[bool] = mapped_column(default=True, index=True)


class PostRow(Retried, Base):
    __tablename__ = "posts"

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)
    post: Mapped[dict[str, Any]] = mapped_column(JSON)
    changed: Mapped[float]
    waiting: Mapped[bool] = mapped_column(index=True)
    remote_id: Mapped[int | None] = mapped_column(BigInteger)
    """A comment's id, or an issue's number."""
    remote_thread: Mapped[int | None]
    """The number of a comment's issue or pull request."""
    diverted: Mapped[bool] = mapped_column(default=False)
    """Its thread refused it, so its `otherwise` was posted instead."""
    writes: Mapped[int] = mapped_column(default=0)
    written: Mapped[float] = mapped_column(default=0.0)
    problem: Mapped[str | None] = mapped_column(index=True)


class MarkRow(Base):
    __tablename__ = "marks"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[Any] = mapped_column(JSON)


def mark(session: Session, name: str, default: Any = None) -> Any:
    row = session.execute(select(MarkRow.value).filter_by(name=name)).first()
    return default if row is None else row.value


def set_mark(session: Session, name: str, value: Any) -> None:
    new = racing_insert(session, MarkRow).values(name=name, value=value)
    session.execute(new.on_conflict_do_update(index_elements=["name"], set_={"value": new.excluded.value}))


def clear_mark(session: Session, name: str) -> None:
    session.execute(delete(MarkRow).filter_by(name=name))
