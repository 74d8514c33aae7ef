"""GitHub's rate limits hold for the whole fleet, so the wait is kept in the database."""

import logging
import time

from sqlalchemy.orm import Session

from oddlane.bot.github.errors import RateLimitError
from oddlane.bot.github.tables import mark, set_mark
from oddlane.jobs.clock import HOUR, is_pending
from oddlane.jobs.store.database import Database

SILENT_UNTIL = "github silent until"
SILENT_SECONDS = "github silent for"
REMAINING = "github requests remaining"

log = logging.getLogger(__name__)


def must_wait(session: Session) -> bool:
    return is_pending(mark(session, SILENT_UNTIL, 0), mark(session, SILENT_SECONDS, HOUR))


def keep_silent(database: Database, error: RateLimitError) -> None:
    log.warning("%s Waiting %.0f s.", error, error.seconds)
    with database.transaction() as session:
        set_mark(session, SILENT_UNTIL, time.time() + error.seconds)
        set_mark(session, SILENT_SECONDS, error.seconds)


def note_remaining(session: Session, remaining: int | None) -> None:
    if remaining is not None:
        set_mark(session, REMAINING, remaining)
