"""Searches, and the probes that each has made. They are all that a search needs to go on."""

import time
from typing import Any

from sqlalchemy import JSON, ForeignKey, delete, select, update
from sqlalchemy.orm import Mapped, Session, mapped_column

from oddlane.jobs.store.database import Base, racing_insert


class SearchRow(Base):
    __tablename__ = "searches"

    id: Mapped[int] = mapped_column(primary_key=True)
    unfinished_key: Mapped[str | None] = mapped_column(unique=True)
    """Names the question and the machine, until the search ends: an answer is never reused."""
    started: Mapped[float]


class ProbeRow(Base):
    __tablename__ = "probes"

    id: Mapped[int] = mapped_column(primary_key=True)
    search_id: Mapped[int] = mapped_column(ForeignKey("searches.id", ondelete="CASCADE"), index=True)
    record: Mapped[dict[str, Any]] = mapped_column(JSON)


def open_search(session: Session, key: str, *, fresh: bool) -> int:
    """The unfinished search with this key, or a new one."""
    new = racing_insert(session, SearchRow).values(unfinished_key=key, started=time.time())
    session.execute(new.on_conflict_do_nothing())
    search_id = session.scalars(select(SearchRow.id).filter_by(unfinished_key=key)).one()
    if fresh:
        session.execute(delete(ProbeRow).where(ProbeRow.search_id == search_id))
    return search_id


def records_of(session: Session, search_id: int) -> list[dict[str, Any]]:
    return list(session.scalars(select(ProbeRow.record).filter_by(search_id=search_id).order_by(ProbeRow.id)))


def add_record(session: Session, search_id: int, record: Any) -> None:
    session.add(ProbeRow(search_id=search_id, record=record))


def finish_search(session: Session, search_id: int) -> None:
    session.execute(update(SearchRow).filter_by(id=search_id).values(unfinished_key=None))
