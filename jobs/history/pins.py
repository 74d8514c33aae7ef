"""Reads which revision of another project a commit pins."""

import json
import re
from dataclasses import dataclass

from oddlane.jobs.history.repository import Repository
from oddlane.jobs.projects import Pin, PinFile, Project


@dataclass(frozen=True)
class Move:
    pin: Pin
    before: str
    after: str


def pinned_at(repository: Repository, commit: str, pin: Pin) -> str | None:
    return next(filter(None, (_value(repository.read(commit, file.path), file) for file in pin.files)), None)


def moves(repository: Repository, project: Project, parent: str, commit: str) -> list[Move]:
    """Lists the pins whose value a commit changes. Moving a pin to another file is no change."""
    values = [
        (pin, pinned_at(repository, parent, pin), pinned_at(repository, commit, pin)) for pin in project.pins
    ]
    return [Move(pin, before, after) for pin, before, after in values if before and after and before != after]


def _value(text: str | None, file: PinFile) -> str | None:
    try:
        value = str(json.loads(text)[file.key] if text and file.key else text or "").strip()
    except (ValueError, LookupError, TypeError):
        return None
    # Validated, since it goes to git as a revision and a pull request may have written it.
    return value if re.fullmatch(r"\w[\w.+/-]{0,99}", value) else None
