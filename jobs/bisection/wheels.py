"""The rungs that need only a package index: releases, nightlies, and two upgrades crossed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from packaging.version import Version

from jobs.bisection.inquiry import Hunt, Line, Searched
from jobs.bisection.request import Level
from jobs.bisection.result import Change, Note, Sample, Step
from jobs.bisection.scope import Scope
from jobs.environments.choice import Choice
from jobs.environments.recipe import Recipe, Wheel
from jobs.errors import UnableError
from jobs.history.nightlies import commit_in, date_of
from jobs.projects import Project
from jobs.search import Flip


def wheel_of(sample: Sample) -> Wheel:
    source = sample.recipe.sources[0]
    assert isinstance(source, Wheel)
    return source


def versions_between(scope: Scope, level: Level, one: str, other: str) -> list[str]:
    """Oldest first, with both ends, whichever is given first."""
    sources, project = scope.inquiry.sources, scope.project
    if level == "release":
        return _by_version(sources.releases(project), one, other)
    with suppress(UnableError):
        prebuilt = sources.prebuilt(project)
        one, other = sources.in_order(project, (one, other))
        if (before := prebuilt.commit_of(one)) and (after := prebuilt.commit_of(other)) and before != after:
            inside = [each for each in prebuilt.between(before, after) if each.commit not in (before, after)]
            if scope.repository.is_ancestor(before, after):
                return [one, *(each.wheel.version for each in inside), other]
    if date_of(one) and date_of(other):
        return _by_version([*filter(date_of, sources.nightlies(project))], one, other)
    return [one, other]


def nightlies_within(scope: Scope, older: str, newer: str) -> list[str]:
    """The prebuilt wheels between two releases: by the history, or with none by their dates."""
    sources, project = scope.inquiry.sources, scope.project
    dated: list[str] = []
    with suppress(UnableError):
        dated = _by_version([*filter(date_of, sources.nightlies(project))], older, newer)[1:-1]
    with suppress(UnableError):
        before, after = sources.placed(project, older), sources.placed(project, newer)
        if before and after and (found := sources.prebuilt(project).between(before.commit, after.commit)):
            return [each.wheel.version for each in found]
    return dated


def _by_version(offered: Sequence[str], one: str, other: str) -> list[str]:
    oldest, newest = sorted((one, other), key=Version)
    return [oldest, *(each for each in offered if Version(oldest) < Version(each) < Version(newest)), newest]


def between_commits(scope: Scope, before: str, after: str) -> dict[str, Choice]:
    """Each prebuilt wheel from one commit to another, and the ends as overlays. Empty if no wheel is new."""
    sources, project = scope.inquiry.sources, scope.project
    if scope.inquiry.request.in_checkout or not scope.repository.is_ancestor(before, after):
        return {}
    found = sources.once(("between", before, after), lambda: sources.prebuilt(project).between(before, after))
    if all(each.commit == before for each in found):
        return {}
    stops = {before: sources.choose(project, before)}
    stops |= {each.commit: Choice(each.wheel, each) for each in found}
    stops |= {after: sources.choose(project, after)}
    return {commit: choice for commit, choice in stops.items() if choice.beneath}


def search_choices(scope: Scope, stops: Mapping[str, Choice], *, find_all: bool) -> Searched:
    line = Line([*stops], lambda commit: [scope.recipe(stops[commit].source)])
    return scope.inquiry.search(line, None, find_all=find_all)


def search(
    scope: Scope, level: Level, versions: Sequence[str], hunt: Hunt | None, *, find_all: bool = False
) -> tuple[Scope, Searched]:
    """Also gives the scope for the rungs below, which keeps these versions' companions."""
    # A wheel from `wheel_url` has no version to go by.
    if not any(commit_in(version) == version for version in versions):
        scope = replace(scope, versions=scope.versions or tuple(versions))

    def recipes(version: str) -> list[Recipe]:
        return [scope.recipe(Wheel(project=scope.project, version=version, nightly=level == "nightly"))]

    sources = scope.inquiry.sources
    ready = sources.once(
        ("installed", scope.project.name, tuple(versions)),
        lambda: {at for at, version in enumerate(versions) if sources.provider.is_ready(recipes(version)[0])},
    )
    return scope, scope.inquiry.search(Line(versions, recipes, ready), hunt, find_all=find_all)


def change_at(scope: Scope, level: Level, searched: Searched, flip: Flip) -> Change:
    versions = searched.line.revisions
    step = Step(
        project=scope.project.name, level=level, before=versions[flip.before], after=versions[flip.after]
    )
    return scope.inquiry.change(searched, flip, step, versions[flip.before + 1 : flip.after + 1])


def cross(scope: Scope, change: Change, hunt: Hunt) -> tuple[Change, Project | None]:
    """Where two releases bring different versions of a pinned package: is it that package that did it?"""
    inquiry, held = scope.inquiry, {source.project.name for source in scope.held}
    for pin in scope.project.pins:
        pinned = inquiry.request.pinned.get(pin.project)
        if pinned is None or pinned.package is None or pin.project in held:
            continue
        old, new = (side.pinned.get(pinned.package) for side in (change.before, change.after))
        if old is None or new is None or old == new:
            continue
        detail = f"{pinned} {old} to {new}"
        start = change.before.recipe
        only_project = scope.recipe(wheel_of(change.after), Wheel(project=pinned, version=old))
        if inquiry.search(Line.pair(start, only_project), hunt).flips:
            return change.noting(Note(kind="crossed-project", detail=detail)), None
        only_pin = scope.recipe(wheel_of(change.before), Wheel(project=pinned, version=new))
        if inquiry.search(Line.pair(start, only_pin), hunt).flips:
            return change.noting(Note(kind="crossed-pin", detail=detail)), pinned
        change = change.noting(Note(kind="crossed-neither", detail=detail))
    return change, None
