"""Problems that keep a project's newest code from being tested, although an older revision still runs."""

from datetime import date, timedelta
from typing import Literal

from oddlane.jobs.data import Data
from oddlane.jobs.history.nightlies import date_of
from oddlane.jobs.history.prebuilt import PrebuiltWheels

LONGEST_LAG = timedelta(days=14)


class Problem(Data):
    kind: Literal["fetch", "index", "lag"]
    detail: str
    """A whole sentence, with no credentials."""


def lag(wheels: PrebuiltWheels, head: str) -> Problem | None:
    """Returns a problem if the prebuilt wheels have fallen far behind the branch's head."""
    project, repository = wheels.project, wheels.repository
    if (newest := wheels.newest(head)) is None:
        if not (wheels.listed or project.wheel_url) or wheels.index.outages:
            return None
        detail = f"No prebuilt wheel of {project} was found for {head[:10]} or a commit before it."
        return Problem(kind="lag", detail=detail)
    built, latest = (repository.committed(each).date().isoformat() for each in (newest.commit, head))
    # A recent wheel of an old commit means that the branch was quiet, not that the feed has stopped.
    built = min(max(built, date_of(newest.wheel.version) or ""), latest)
    behind = date.fromisoformat(latest) - date.fromisoformat(built)
    if behind < LONGEST_LAG:
        return None
    detail = (
        f"The newest wheel of {project}, {newest.wheel.version}, is {behind.days} days behind {head[:10]}."
    )
    return Problem(kind="lag", detail=detail)
