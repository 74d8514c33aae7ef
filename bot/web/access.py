"""Who is looking, and what they may see."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, Executable, select, true
from sqlalchemy.orm import Session

from oddlane.bot.handlers import triggers, visibility
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.job_history import ColumnRow
from oddlane.bot.state.tables import TriggerRow
from oddlane.jobs.queue.specs import SPEC, JobSpec
from oddlane.jobs.store.queue import JobRow

JOBS = (
    select(JobRow.id, JobRow.spec, TriggerRow.trigger).outerjoin(TriggerRow).where(JobRow.state != "terminal")
)


class Viewer:
    """Reads the database for one request, and filters out what its sender may not see."""

    def __init__(self, bot: Bot, session: Session, *, signed_in: bool) -> None:
        self.session = session
        self.signed_in = signed_in
        self._bot = bot
        self._public = visibility.Public.now(bot, session)

    def may_see(self, job_id: int) -> bool:
        """False too if there is no such job."""
        return any(self.jobs(JOBS.where(JobRow.id == job_id)))

    def jobs(self, query: Executable) -> Iterator[tuple[Any, JobSpec]]:
        """Those that may be seen, for a query that was made from JOBS."""
        for row in self.session.execute(query).all():
            spec = SPEC.validate_python(row.spec)
            if self.signed_in or self._is_public(spec, row.trigger):
                yield row, spec

    @property
    def columns(self) -> ColumnElement[bool]:
        """The condition for the matrix."""
        if self.signed_in:
            return true()
        return ColumnRow.origin.in_(self._public.origins) & ColumnRow.audience.in_(self._public.audiences)

    def _is_public(self, spec: JobSpec, stored: object) -> bool:
        if stored is None:
            return False
        audience = visibility.audience(self._bot, spec, triggers.STORED.validate_python(stored))
        return self._public.includes(audience, spec)
