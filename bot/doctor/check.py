"""One check of `oddlane doctor`, and helpers that several checks share."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from oddlane.bot.reports.doctor import CANNOT_WRITE, FIXES, Diagnosis
from oddlane.bot.settings.model import Settings
from oddlane.jobs.errors import OddlaneError, UnableError


class FixableError(OddlaneError):
    """A failure with its own fix, instead of the check's usual one."""

    def __init__(self, detail: str, fix: str) -> None:
        super().__init__(detail)
        self.fix = fix


@dataclass(frozen=True)
class Check:
    name: str
    attempt: Callable[[], str]
    """Returns a description of what it found, or raises."""
    needed: bool
    about: str = ""
    """The project, the repository or the tool."""

    def diagnose(self) -> Diagnosis:
        try:
            return Diagnosis(check=self.name, about=self.about, state="ok", detail=self.attempt())
        except FixableError as error:
            return self.failed(str(error), error.fix)
        except (OddlaneError, OSError) as error:
            return self.failed(str(error))

    def failed(self, detail: str, fix: str = "") -> Diagnosis:
        return Diagnosis(
            check=self.name,
            about=self.about,
            state="broken" if self.needed else "warning",
            detail=detail,
            mend=fix or FIXES[self.name],
        )


def writable_part(folder: Path) -> Path:
    """Returns the folder, or its nearest parent that exists. Raises unless that can be written."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise UnableError(CANNOT_WRITE.format(nearest, error.strerror)) from None
    return nearest


def runs_the_bot(settings: Settings) -> bool:
    """Whether the settings are for a bot. The command line alone needs no sandbox and no credentials."""
    file = settings.file
    answers = any(table.repository or table.watch for table in file.projects.values())
    return bool(answers or file.nightly.cron or file.bot.findings_repository or settings.variables.broker_url)
