"""Holds events from the moment that they are acknowledged until they have been handled."""

import logging
import time
from collections.abc import Callable, Collection
from typing import Annotated

from pydantic import Field, TypeAdapter
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from oddlane.bot.github import rate
from oddlane.bot.github.errors import RateLimitError, RefusedError
from oddlane.bot.github.events import Event
from oddlane.bot.github.tables import EventRow
from oddlane.jobs.errors import OddlaneError
from oddlane.jobs.store.database import Database

# With the waits between them, about four hours.
MOST_FAILURES = 55
# The batch is limited so that the first replies go out while other events still wait.
BATCH = 20
STORED: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])

log = logging.getLogger(__name__)


def receive(database: Database, event: Event) -> bool:
    """Stores an event. Returns False if it is a duplicate."""
    try:
        with database.transaction() as session:
            return add(session, event)
    except IntegrityError:
        return False  # The same delivery, at the same moment, on another connection.


def add(session: Session, event: Event) -> bool:
    if session.scalar(select(EventRow.id).filter_by(key=event.key)):
        return False
    stored = event.model_dump(mode="json")
    session.add(
        EventRow(key=event.key, kind=event.kind, thread=event.thread, event=stored, received=time.time())
    )
    return True


def of_thread(session: Session, thread: str) -> list[Event]:
    """A thread's events, in the order in which they came."""
    stored = session.scalars(select(EventRow.event).filter_by(thread=thread).order_by(EventRow.id))
    return [STORED.validate_python(each) for each in stored]


def work_through(database: Database, kinds: Collection[str], handle: Callable[[Event], None]) -> bool:
    """Handles waiting events, and says whether there were any. After a crash, `handle` sees one again."""
    with database.reading() as session:
        if rate.must_wait(session):
            return False
        waiting = select(EventRow).filter_by(waiting=True).where(EventRow.kind.in_(kinds))
        rows = session.scalars(waiting.order_by(EventRow.id)).all()
    done = 0
    held_up = set()
    for row in rows:
        try:
            line = (row.thread, row.kind)  # A push that can't be fetched must not silence a command.
            if line in held_up or row.is_put_off or not _attempt(database, row, handle):
                held_up.add(line)
            else:
                done += 1
            if done == BATCH:
                break
        except RateLimitError as error:
            rate.keep_silent(database, error)
            break
    return done > 0


def _attempt(database: Database, row: EventRow, handle: Callable[[Event], None]) -> bool:
    try:
        handle(STORED.validate_python(row.event))
        row.waiting = False
    except RateLimitError:
        raise
    except RefusedError as error:
        log.error("Giving up on %s in %s: %s", row.key, row.thread, error)
        row.waiting = False
    except Exception as error:
        # One event that can't be handled must not stop the others.
        log.warning(
            "%s in %s failed: %s", row.key, row.thread, error, exc_info=not isinstance(error, OddlaneError)
        )
        row.put_off(time.time())
        row.waiting = row.failures < MOST_FAILURES
    with database.transaction() as session:
        session.add(row)
    return not row.waiting
