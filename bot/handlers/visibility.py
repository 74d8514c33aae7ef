"""Who may see a project's results, on GitHub and the pages. What is not known to be public is private."""

import json
import logging
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

from sqlalchemy.orm import Session

from oddlane.bot.github import rate
from oddlane.bot.github.errors import GitHubError, RateLimitError, RefusedError
from oddlane.bot.github.events import InThread
from oddlane.bot.github.tables import mark, set_mark
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.settings.model import Settings
from oddlane.bot.state.triggers import Trigger
from oddlane.bot.wording import refusals
from oddlane.jobs.clock import is_pending
from oddlane.jobs.data import digest
from oddlane.jobs.errors import UsageError
from oddlane.jobs.projects import BUILT_IN, Project
from oddlane.jobs.queue.specs import BisectionJob, CatalogueJob, FuzzJob, JobSpec

EVERY_SECONDS = 300
# A repository can be made private at any time, so the knowledge that it is public expires.
TRUSTED_SECONDS = 3 * EVERY_SECONDS

log = logging.getLogger(__name__)


def ask_github(bot: Bot) -> None:
    """Stores which repositories are private, for a server that may have no credentials to ask with."""
    with bot.database.reading() as session:
        if rate.must_wait(session) or not bot.github.has_credentials:
            return
    for name in repositories(bot.settings):
        try:
            private: bool | None = bot.github.describe(name).private
        except RateLimitError as error:
            rate.keep_silent(bot.database, error)
            return
        except RefusedError:
            private = None
        except GitHubError as error:
            log.warning("Can't ask whether %s is public: %s", name, error)
            continue
        with bot.database.transaction() as session:
            set_mark(session, _public_until(name), time.time() + TRUSTED_SECONDS if private is False else 0)
            set_mark(session, _private(name), private)
            rate.note_remaining(session, bot.github.remaining)


def repositories(settings: Settings) -> list[str]:
    """Every repository that the bot writes in."""
    file = settings.file
    names = [name for each in file.projects.values() for name in (each.repository, each.findings_repository)]
    names.append(file.bot.findings_repository)
    return list({name.lower(): name for name in names if name}.values())


def origin(project: Project) -> str:
    """Identifies a project by its addresses too, since the settings may reuse its name."""
    return digest(project.name, project.clone or "", project.web or "", project.index or "")


def projects_in(spec: JobSpec) -> list[Project]:
    """The job's projects, the one under test first."""
    if isinstance(spec, BisectionJob):
        request = spec.request
        return [request.project, *request.pinned.values(), *(wheel.project for wheel in request.held)]
    variants = spec.variants if isinstance(spec, CatalogueJob | FuzzJob) else (spec.variant, spec.base)
    return [source.project for variant in variants if variant for source in variant.sources]


class Access(NamedTuple):
    """What decides who may see a job, together with the settings and GitHub's latest answers."""

    repository: str
    """Where it was asked for, in lower case. Empty for a monitor's job."""
    project: str
    origins: list[str]

    @classmethod
    def of(cls, spec: JobSpec, trigger: Trigger) -> Self:
        projects = projects_in(spec)
        repository = trigger.repository.lower() if isinstance(trigger, InThread) else ""
        return cls(repository, projects[0].name if projects else "", sorted({*map(origin, projects)}))

    @classmethod
    def from_key(cls, key: str) -> Self:
        return cls(*json.loads(key))

    @property
    def key(self) -> str:
        return json.dumps(self)

    def audience(self, bot: Bot) -> str:
        """The repository whose readers may see the result. Empty if the bot writes nowhere."""
        return self.repository or [*places_for(bot, self.project), *bot.repositories, ""][0].lower()


def places_for(bot: Bot, project: str) -> list[str]:
    """The repositories that the settings name for a project's posts, the preferred one first."""
    table = bot.table(project)
    named = (table.findings_repository, bot.settings.file.bot.findings_repository, table.repository)
    return [name for name in named if name]


def findings_home(bot: Bot, session: Session, project: str) -> str | None:
    """Where the project's issues are filed: never in a public shared repository for a private project."""
    table, shared = bot.table(project), bot.settings.file.bot.findings_repository
    if table.findings_repository or not (shared and table.repository):
        return next(iter(places_for(bot, project)), None)
    is_safe = mark(session, _private(shared)) or is_public(bot, session, project)
    return shared if is_safe else table.repository


def may_stay_in(bot: Bot, session: Session, project: str, repository: str) -> bool:
    """Whether a post that is there may still be edited: the settings or the project may have changed."""
    table = bot.table(project)
    if repository in (table.repository, table.findings_repository):
        return True
    is_private = table.repository is not None and mark(session, _private(table.repository))
    return repository in places_for(bot, project) and not (
        is_private and not mark(session, _private(repository))
    )


def check_may_name(bot: Bot, repository: str, project: Project) -> None:
    """Refuses a command that names another repository's private project, whose code the reply could show."""
    table = bot.table(project)
    if repository.lower() in (name.lower() for name in (table.repository, table.findings_repository) if name):
        return
    with suppress(RefusedError):
        if table.repository:
            if not bot.github.describe(table.repository).private:
                return
        elif project.name in BUILT_IN or bot.github.describe(repository).private:
            return
    raise UsageError(refusals.not_public(project.name))


def is_public(bot: Bot, session: Session, project: str) -> bool:
    """Whether the project's repository was public when GitHub was last asked."""
    repository = bot.table(project).repository
    return repository is not None and mark(session, _private(repository)) is False


@dataclass(frozen=True)
class Public:
    audiences: frozenset[str]
    origins: frozenset[str]

    @classmethod
    def now(cls, bot: Bot, session: Session) -> Self:
        names = {
            name.lower()
            for name in repositories(bot.settings)
            if is_pending(mark(session, _public_until(name), 0), TRUSTED_SECONDS)
        }
        # Where the bot writes nowhere, no repository says who may see the user's own tests.
        has_readers, folders = repositories(bot.settings), bot.settings.file.catalogue.folders
        origins = {
            origin(project)
            for project in BUILT_IN.values()
            if has_readers or not (folders or bot.table(project).scripts)
        }
        for project in bot.settings.projects.values():
            if (bot.table(project).repository or "").lower() in names:
                origins.add(origin(project))
        return cls(frozenset({"", *names}), frozenset(origins))

    def includes(self, bot: Bot, access: Access) -> bool:
        """Whether a job is public. A script from a private repository is not, even if it tests Triton."""
        return access.audience(bot) in self.audiences and self.origins.issuperset(access.origins)


def _public_until(repository: str) -> str:
    return f"public until {repository.lower()}"


def _private(repository: str) -> str:
    return f"private {repository.lower()}"
