"""What a visitor may see, as conditions for a query."""

from functools import cached_property, lru_cache
from pathlib import Path

from sqlalchemy import ColumnElement, exists, select, true
from sqlalchemy.orm import Session, aliased

from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.job_history import ColumnRow
from oddlane.bot.handlers.visibility import Access, Public, origin
from oddlane.bot.state.tables import AffectedRow, TriggerRow
from oddlane.jobs.catalogue.case import Case, read_case
from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.errors import UsageError
from oddlane.jobs.projects import Project
from oddlane.jobs.store.queue import JobRow

TRIGGER = aliased(TriggerRow)


class Viewer:
    """One request's view of the database. Filtering in SQL keeps private rows from filling a page."""

    def __init__(self, bot: Bot, session: Session, *, signed_in: bool) -> None:
        self.bot = bot
        self.session = session
        self.signed_in = signed_in

    @cached_property
    def jobs(self) -> ColumnElement[bool]:
        if self.signed_in:
            return JobRow.state != "terminal"
        return exists().where(TRIGGER.job_id == JobRow.id, TRIGGER.access.in_(self._public_keys))

    @cached_property
    def regressions(self) -> ColumnElement[bool]:
        """A regression is shown if its search is."""
        return true() if self.signed_in else AffectedRow.access.in_(self._public_keys)

    @cached_property
    def columns(self) -> ColumnElement[bool]:
        if self.signed_in:
            return true()
        return ColumnRow.origin.in_(self._public.origins) & ColumnRow.audience.in_(self._public.audiences)

    @cached_property
    def case_files(self) -> dict[str, Path]:
        """The user's own cases may be private whatever they are run on, so their files need a login."""
        return (self.bot.catalogue if self.signed_in else Catalogue()).files()

    def case(self, name: str) -> Case | None:
        """None also for a file that is no valid case. `oddlane doctor` says what is wrong with it."""
        try:
            path = self.case_files[name]
            return _read_once(name, path, path.stat().st_mtime_ns)
        except (KeyError, UsageError, OSError):
            return None

    def may_see_project(self, project: Project) -> bool:
        return self.signed_in or self._public.includes(self.bot, Access("", project.name, [origin(project)]))

    def may_see_repository(self, name: str) -> bool:
        return self.signed_in or name.lower() in self._public.audiences

    @cached_property
    def _public(self) -> Public:
        return Public.now(self.bot, self.session)

    @cached_property
    def _public_keys(self) -> list[str]:
        keys = self.session.scalars(select(TriggerRow.access).distinct())
        return [key for key in keys if self._public.includes(self.bot, Access.from_key(key))]


@lru_cache(maxsize=4096)
def _read_once(name: str, path: Path, modified: int) -> Case:
    return read_case(name, path)
