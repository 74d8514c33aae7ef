"""What a visitor may see, as conditions for a query."""

from functools import cached_property

from sqlalchemy import ColumnElement, select, true
from sqlalchemy.orm import InstrumentedAttribute, Session, aliased

from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.job_history import ColumnRow
from oddlane.bot.handlers.visibility import Access, Public, origin
from oddlane.bot.state.tables import AffectedRow, TriggerRow
from oddlane.jobs.projects import Project
from oddlane.jobs.store.queue import JobRow


class Viewer:
    """One request's view of the database. Filtering in SQL keeps private rows from filling a page."""

    def __init__(self, bot: Bot, session: Session, *, signed_in: bool) -> None:
        self.bot = bot
        self.session = session
        self.signed_in = signed_in

    @property
    def jobs(self) -> ColumnElement[bool]:
        return (JobRow.state != "terminal") & self._is_shown(JobRow.id)

    @property
    def regressions(self) -> ColumnElement[bool]:
        """A regression is shown if its search is."""
        return self._is_shown(AffectedRow.job_id)

    @property
    def columns(self) -> ColumnElement[bool]:
        if self.signed_in:
            return true()
        return ColumnRow.origin.in_(self._public.origins) & ColumnRow.audience.in_(self._public.audiences)

    def may_see_project(self, project: Project) -> bool:
        return self.signed_in or self._public.includes(self.bot, Access("", project.name, [origin(project)]))

    def may_see_repository(self, name: str) -> bool:
        return self.signed_in or name.lower() in self._public.audiences

    def _is_shown(self, job_id: InstrumentedAttribute[int]) -> ColumnElement[bool]:
        if self.signed_in:
            return true()
        trigger = aliased(TriggerRow)
        public = select(trigger.job_id).where(trigger.job_id == job_id, trigger.access.in_(self._public_keys))
        return public.exists()

    @cached_property
    def _public(self) -> Public:
        return Public.now(self.bot, self.session)

    @cached_property
    def _public_keys(self) -> list[str]:
        keys = self.session.scalars(select(TriggerRow.access).distinct())
        return [key for key in keys if self._public.includes(self.bot, Access.from_key(key))]
