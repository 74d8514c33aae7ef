"""The Actions job that this process runs in."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from oddlane.bot.actions import summary as report
from oddlane.bot.github.events import PullRequest
from oddlane.bot.reports.text import shorten
from oddlane.jobs.errors import UsageError

NIGHTLY_EVENTS = ("schedule", "workflow_dispatch")
EVENTS = ("issue_comment", "pull_request", "merge_group", *NIGHTLY_EVENTS)
# GitHub drops a step's summary that is over 1 MiB, and a character can take four bytes.
SUMMARY_CHARACTERS = 250_000


@dataclass(frozen=True)
class Handled:
    status: int
    summary: str
    """Markdown."""


class Workflow(BaseSettings):
    """The GITHUB_* variables."""

    model_config = SettingsConfigDict(env_prefix="GITHUB_", env_ignore_empty=True)

    event_name: str
    event_path: Path
    repository: str
    server_url: str = "https://github.com"
    api_url: str | None = None
    run_id: str = ""
    step_summary: Path | None = None
    token: SecretStr | None = None

    @classmethod
    def current(cls) -> Self:
        try:
            workflow = cls()
        except ValidationError:
            raise UsageError(report.NOT_IN_ACTIONS) from None
        if workflow.event_name not in EVENTS:
            raise UsageError(report.unknown_event(workflow.event_name, EVENTS))
        return workflow

    @property
    def run_url(self) -> str:
        return f"{self.server_url}/{self.repository}/actions/runs/{self.run_id}"

    def payload(self) -> Any:
        try:
            return json.loads(self.event_path.read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            raise UsageError(report.unreadable_event(self.event_path, error)) from None

    def is_a_forks_pull_request(self) -> bool:
        if self.event_name != "pull_request":
            return False
        try:
            return PullRequest.read(self.repository, self.payload()["pull_request"]).fork
        except (KeyError, TypeError, AttributeError, ValidationError):
            raise UsageError(report.NOT_A_PULL_REQUEST) from None

    def summarise(self, markdown: str) -> None:
        print(markdown, flush=True)
        if self.step_summary:
            with self.step_summary.open("a", encoding="utf-8") as file:
                file.write(shorten(markdown, SUMMARY_CHARACTERS) + "\n")


@contextmanager
def plain_log() -> Iterator[None]:
    """Turns off workflow commands such as `::add-mask::`, since the log quotes untrusted output."""
    password = secrets.token_hex(16)
    print(f"::stop-commands::{password}", flush=True)
    try:
        yield
    finally:
        print(f"::{password}::", flush=True)
