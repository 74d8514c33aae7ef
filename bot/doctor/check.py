"""One thing to try, and what came of it."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from oddlane.bot.reports.doctor import CANNOT_WRITE, FIXES, Diagnosis
from oddlane.bot.settings.model import Settings
from oddlane.jobs.errors import OddlaneError, UnableError


class TroubleError(OddlaneError):
    """For a failure that has a remedy of its own."""

    def __init__(self, detail: str, mend: str) -> None:
        super().__init__(detail)
        self.mend = mend


@dataclass(frozen=True)
class Check:
    name: str
    attempt: Callable[[], str]
    """Says what it found, or raises."""
    needed: bool
    about: str = ""
    """The project, the repository or the tool."""

    def diagnose(self) -> Diagnosis:
        try:
            return Diagnosis(check=self.name, about=self.about, state="ok", detail=self.attempt())
        except TroubleError as error:
            return self.failed(str(error), error.mend)
        except (OddlaneError, OSError) as error:
            return self.failed(str(error))

    def failed(self, detail: str, mend: str = "") -> Diagnosis:
        return Diagnosis(
            check=self.name,
            about=self.about,
            state="broken" if self.needed else "warning",
            detail=detail,
            mend=mend or FIXES[self.name],
        )


def writable_part(folder: Path) -> Path:
    """As much of the folder as exists. Raises unless the rest could be made there."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise UnableError(CANNOT_WRITE.format(nearest, error.strerror)) from None
    return nearest


def runs_the_bot(settings: Settings) -> bool:
    """The command line alone needs no sandbox and no credentials."""
    file = settings.file
    answers = any(table.repository or table.watch for table in file.projects.values())
    return bool(answers or file.nightly.cron or file.bot.findings_repository or settings.variables.broker_url)
