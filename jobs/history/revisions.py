"""Classifies a typed REV as a release, a nightly's date or version, or a git revision."""

import re
from dataclasses import dataclass
from typing import Literal

from oddlane.jobs.errors import UsageError
from oddlane.jobs.history.nightlies import commit_in
from oddlane.jobs.projects import Project

LONGEST = 250
RELEASE = r"[vV]?[0-9]+(\.[0-9]+)+((a|b|rc|\.post)[0-9]+)?(\+\w+)?"
NIGHTLY = r"[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}|[0-9]+(\.[0-9]+)+\.dev[0-9]{8,14}(\+[a-z0-9]+)?"


@dataclass(frozen=True)
class TypedRevision:
    kind: Literal["release", "nightly", "git"]
    text: str


def classify(project: Project, typed: str) -> TypedRevision:
    """Tells which kind of revision was typed. Without wheels `v1.2` is a git name, as is a date."""
    text = typed.strip()
    if not text or text.startswith("-") or len(text) > LONGEST or not text.isprintable():
        raise UsageError(
            f"{text[:LONGEST]!r} is not a revision: give a release, a nightly's date or a commit."
        )
    if project.package and project.nightly_index and "+" in text and commit_in(text):
        return TypedRevision("nightly", text)
    if project.package and re.fullmatch(RELEASE, text):
        return TypedRevision("release", text)
    if project.package and project.nightly_index and re.fullmatch(NIGHTLY, text):
        return TypedRevision("nightly", text)
    return TypedRevision("git", text)
