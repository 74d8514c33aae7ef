"""What the bot may do on GitHub: its keys in a project's table, and the `[bot]` and `[nightly]` tables."""

import re
import shlex
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Self
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from oddlane.bot.settings.paths import SettingsPath
from oddlane.jobs.check.as_test import python_arguments
from oddlane.jobs.data import Data
from oddlane.jobs.spelling import did_you_mean


def _owner_and_name(typed: str) -> str:
    name = re.sub(r"(?i)^(https://|git@)?github\.com[/:]|(\.git)?/?$", "", typed.strip())
    if not re.fullmatch(r"[\w-]+/[\w.-]+", name, re.ASCII):
        raise ValueError('must be a repository on GitHub, such as "acme/toy"')
    return name


def _words(typed: object) -> object:
    return shlex.split(typed) if isinstance(typed, str) else typed


def _cron(typed: str) -> str:
    try:
        next(CronSim(typed, datetime.now(UTC)))
    except (CronSimError, StopIteration) as error:
        raise ValueError(
            f'must be a cron schedule, such as "0 3 * * *" ({error or "it never comes"})'
        ) from None
    return typed


def _time_zone(typed: str) -> str:
    zones = {zone.lower(): zone for zone in available_timezones()}
    if zone := zones.get(typed.strip().lower()):
        return zone
    raise ValueError(f'must be a time zone, such as "Europe/Paris".{did_you_mean(typed, zones.values())}')


def _web_address(typed: str) -> str:
    if not re.fullmatch(r"https?://[^\s<>()@]+", typed.strip()):
        raise ValueError('must be an address, such as "https://oddlane.example.org"')
    return typed.strip().rstrip("/")


RepositoryName = Annotated[str, AfterValidator(_owner_and_name)]
Words = Annotated[tuple[str, ...], BeforeValidator(_words)]


class RepositoryKeys(Data):
    repository: RepositoryName | None = None
    """The bot answers commands and pull requests here."""
    pull_requests: bool = True
    """Test a pull request when it is opened or pushed to, with nobody asking."""
    paths: Words = ()
    """git pathspecs: a pull request or a watched commit that touches none is not tested. Empty means all."""
    cases: Words = ("*",)
    """What pull requests, watching and nightly runs take from the catalogue. Empty means nothing."""
    targets: Words = ()
    """Empty means all that the runners can do."""
    scripts: tuple[SettingsPath, ...] = ()
    """The user's own tests, run beside the cases."""
    check: Annotated[Words, AfterValidator(python_arguments)] = ()
    """The program for `oddlane check`, run in a checkout of the pull request."""
    fuzz_operations: Words = ()
    """The fuzzer builds every program around one of these. Empty means all."""
    watch: bool = False
    comment_on_culprits: bool = False
    findings_repository: RepositoryName | None = None
    """Where this project's regressions become issues, even if it is private and that place is public."""

    @property
    def scripts_by_name(self) -> dict[str, Path]:
        """By file name, which is how comments and reports name them."""
        return {path.name: path for path in self.scripts}

    @model_validator(mode="after")
    def _may_write_where_it_comments(self) -> Self:
        if self.comment_on_culprits and not self.repository:
            raise ValueError("comment_on_culprits needs `repository`: the bot writes nowhere else")
        return self

    @model_validator(mode="after")
    def _scripts_can_be_told_apart(self) -> Self:
        if len(self.scripts_by_name) < len(self.scripts):
            raise ValueError("two of the `scripts` have the same file name")
        return self


class BotTable(Data):
    findings_repository: RepositoryName | None = None
    """Where a regression becomes an issue. By default the project's own repository."""
    public_url: Annotated[str, AfterValidator(_web_address)] | None = None
    """Where the pages can be reached. Comments link to them if this is set."""
    dry_run: bool = False
    """Print what would be posted, and write nothing to GitHub."""
    poll_seconds: float = Field(default=60, gt=0)
    """How often to look for comments and pushes whose deliveries never came."""
    watch_seconds: float = Field(default=60, gt=0)
    """How often to fetch the branches that are watched."""


class NightlyTable(Data):
    cron: Annotated[str, AfterValidator(_cron)] | None = None
    timezone: Annotated[str, AfterValidator(_time_zone)] | None = None
    """The default is UTC."""
    projects: Words = ()
    """The default is every project with a table in the file; with no such table, Triton and PyTorch."""
    fuzz_minutes: float = Field(default=0, ge=0, le=24 * 60)
    """How long each runner fuzzes each project, after its cases."""

    def latest_slot(self, now: datetime) -> datetime | None:
        """The last scheduled time that is not after `now`."""
        if self.cron is None:
            return None
        local = now.astimezone(ZoneInfo(self.timezone) if self.timezone else UTC)
        # Going backwards, CronSim leaves out a start that is on a whole second.
        return next(CronSim(self.cron, local.replace(microsecond=1), reverse=True)).astimezone(UTC)
