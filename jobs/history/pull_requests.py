"""Finds a commit's pull request in its message."""

import re

from oddlane.jobs.history.repository import Commit
from oddlane.jobs.projects import Project

# As PyTorch's merge bot writes them. A revert quotes the reverted message, so "Reverted" is tried first.
TRAILERS = (r"^Reverted \S+/pull/([0-9]+)", r"^Pull Request resolved: \S+/pull/([0-9]+)")
SUBJECTS = (r"\(#([0-9]+)\)\s*$", r"^Merge pull request #([0-9]+) from ")


def pull_request_of(project: Project, commit: Commit) -> int | None:
    trailers = TRAILERS if project.pull_request_style == "trailer" else ()
    for pattern, text in [
        *((each, commit.message) for each in trailers),
        *((each, commit.subject) for each in SUBJECTS),
    ]:
        if numbers := re.findall(pattern, text, re.MULTILINE):
            return int(numbers[-1][:12])
    return None
