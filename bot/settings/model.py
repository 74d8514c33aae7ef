"""Everything that can be set."""

from functools import cached_property
from pathlib import Path

from pydantic import Field, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from oddlane.bot.settings.cache import CacheTable
from oddlane.bot.settings.catalogue import CatalogueTable
from oddlane.bot.settings.github import BotTable, NightlyTable
from oddlane.bot.settings.projects import ProjectTable
from oddlane.bot.settings.retention import RetentionTable
from oddlane.bot.settings.runner import RunnerTable
from oddlane.jobs.data import Data
from oddlane.jobs.home import Home
from oddlane.jobs.projects import BUILT_IN, Project
from oddlane.jobs.spelling import one_of


class Variables(BaseSettings):
    """ODDLANE_*: what differs between machines, and every secret."""

    model_config = SettingsConfigDict(env_prefix="ODDLANE_", str_strip_whitespace=True)

    config: Path | None = None
    home: Path | None = None
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    github_api_url: str = "https://api.github.com"
    github_token: SecretStr | None = None
    github_app_id: str | None = None
    github_app_key_file: Path | None = None
    webhook_secret: SecretStr | None = None
    pages_token: SecretStr | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _blank_is_unset(cls, value: object, info: ValidationInfo) -> object:
        """Treats a blank variable as unset. Otherwise a secret of one space would match an empty token."""
        blank = isinstance(value, str) and not value.strip()
        return cls.model_fields[info.field_name or ""].default if blank else value


class SettingsFile(Data):
    projects: dict[str, ProjectTable] = Field(default_factory=dict)
    catalogue: CatalogueTable = CatalogueTable()
    cache: CacheTable = CacheTable()
    runner: RunnerTable = RunnerTable()
    bot: BotTable = BotTable()
    nightly: NightlyTable = NightlyTable()
    retention: RetentionTable = RetentionTable()

    @field_validator("projects")
    @classmethod
    def _fold_names(cls, projects: dict[str, ProjectTable]) -> dict[str, ProjectTable]:
        folded = {name.strip().lower(): table for name, table in projects.items()}
        if len(folded) < len(projects):
            raise ValueError("two projects have names that differ only in case")
        return folded


class Settings:
    def __init__(self, variables: Variables, file: SettingsFile) -> None:
        self.variables = variables
        self.file = file
        self.home = Home.at(variables.home, file.cache.limit)

    @property
    def database_url(self) -> str:
        url = self.variables.database_url
        return url.get_secret_value() if url else self.home.database_url

    @cached_property
    def projects(self) -> dict[str, Project]:
        return BUILT_IN | {name: table.project(name) for name, table in self.file.projects.items()}

    def project(self, name: str) -> Project:
        return self.projects[one_of(name, self.projects, "project")]

    def python_for(self, project: Project) -> Path | None:
        table = self.file.projects.get(project.name)
        return table.python if table else None
