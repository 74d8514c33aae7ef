"""The handlers' shared context: the settings, the database and GitHub."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from oddlane.bot.github.client import GitHub
from oddlane.bot.settings.model import Settings
from oddlane.bot.settings.projects import ProjectTable
from oddlane.jobs.bisect.lookups import Lookups
from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.environments.provider import Provider
from oddlane.jobs.errors import UsageError
from oddlane.jobs.history.index import Index
from oddlane.jobs.projects import Project
from oddlane.jobs.store.database import Database
from oddlane.jobs.suite.run import plan


@dataclass(frozen=True)
class Bot:
    settings: Settings
    database: Database
    run_url: str | None = None
    """Under GitHub Actions, the workflow run's URL. Comments link to it instead of to a page."""
    started: float = field(default_factory=time.time)

    @cached_property
    def github(self) -> GitHub:
        return GitHub(self.settings.variables)

    @cached_property
    def catalogue(self) -> Catalogue:
        return self.settings.file.catalogue.catalogue()

    @cached_property
    def repositories(self) -> dict[str, str]:
        """Maps each configured repository's name in lower case to its spelling in the settings."""
        names = [table.repository for table in self.settings.file.projects.values() if table.repository]
        return {name.lower(): name for name in names}

    def project_in(self, repository: str) -> Project:
        """The first project in the settings that has this repository."""
        tables = self.settings.file.projects
        names = (name for name in tables if (tables[name].repository or "").lower() == repository.lower())
        return self.settings.project(next(names, repository))

    def table(self, project: Project | str) -> ProjectTable:
        return self.settings.file.projects.get(str(project)) or ProjectTable()

    def page_of(self, job_id: int) -> str | None:
        public = self.settings.file.bot.public_url
        return self.run_url or (f"{public}/jobs/{job_id}" if public else None)

    @contextmanager
    def lookups(self, project: Project) -> Iterator[Lookups]:
        """Opens the project's index and history. Each is fetched at most once, on first use."""
        home = self.settings.home
        with Provider(home) as provider:
            base = provider.base(self.settings.python_for(project), project.kernels)
            yield Lookups(provider, Index(home.cache, base.minor_version))


def check_settings(settings: Settings) -> None:
    """Checks the projects, cases and scripts at start-up, before a job needs them."""
    for name in settings.file.nightly.projects:
        settings.project(name)
    for name, table in settings.file.projects.items():
        try:
            if table.cases and table.model_fields_set & {"cases", "targets"}:
                plan(settings.file.catalogue.catalogue(), table.cases, table.targets)
            if missing := [str(script) for script in table.scripts if not script.is_file()]:
                raise UsageError(f"The script {missing[0]} does not exist.")
        except UsageError as error:
            raise UsageError(f"[projects.{name}]: {error}") from None
