"""Checks each configured project's git history and package indexes."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from oddlane.bot.doctor.check import Check
from oddlane.bot.reports import doctor as wording
from oddlane.bot.settings.model import Settings
from oddlane.jobs.environments import base
from oddlane.jobs.history.clones import is_url, without_credentials
from oddlane.jobs.history.git import git
from oddlane.jobs.history.index import Index
from oddlane.jobs.projects import TRITON, Project


def checks(settings: Settings) -> Iterator[Check]:
    file = settings.file
    names = dict.fromkeys([*file.projects, *(name.lower() for name in file.nightly.projects)])
    for project in (settings.projects[name] for name in names if name in settings.projects):
        if project.clone:
            yield Check("git", partial(_history, project.clone), needed=True, about=project.name)
        if project.package:
            yield Check("index", partial(_index, settings, project, project.index), True, project.name)
        if project.package and project.nightly_index:
            nightlies = partial(_index, settings, project, project.nightly_index, feed=True)
            table = file.projects.get(project.name)
            needed = bool(file.nightly.cron or (table and (table.watch or table.nightly_index)))
            yield Check("index", nightlies, needed, f"{project.name} nightlies")
    if TRITON.name not in names:
        yield Check("index", partial(_index, settings, TRITON, None), needed=False, about=TRITON.name)


def _history(clone: str) -> str:
    if is_url(clone):
        git(Path("/"), "ls-remote", "--end-of-options", clone, "HEAD")
    else:
        git(Path(clone), "rev-parse", "--git-dir")
    return wording.CAN_BE_READ.format(without_credentials(clone))


def _index(settings: Settings, project: Project, url: str | None, *, feed: bool = False) -> str:
    assert project.package
    python = settings.python_for(project)
    # An empty cache, since a cached listing would hide an index that is down.
    with tempfile.TemporaryDirectory() as cache:
        index = Index(Path(cache), base.inspect(python).minor_version if python else None)
        offered = index.wheels(project.package, url) if feed and url else index.versions(project.package, url)
        return wording.index(project.package, sorted(offered))
