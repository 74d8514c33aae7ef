"""Releases and nightlies: which wheels lie between two, and where each stands in the history."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from packaging.version import Version

from oddlane.jobs.bisect.evidence import Line, Searched
from oddlane.jobs.bisect.oracle import Oracle
from oddlane.jobs.bisect.result import Sample
from oddlane.jobs.bisect.scope import Scope
from oddlane.jobs.errors import UnableError
from oddlane.jobs.history.nightlies import commit_in
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.model import Variant, Wheel


@dataclass(frozen=True)
class PlacedWheel:
    wheel: Wheel | None
    """None means the package that the base environment has."""
    commit: str
    branch_point: str
    exact: bool = True
    """False where the commit only stands in for a missing tag."""


def wheel_of(sample: Sample) -> Wheel:
    source = sample.variant.sources[0]
    assert isinstance(source, Wheel)
    return source


def between(scope: Scope, one: Wheel, other: Wheel) -> list[Wheel]:
    """Two releases or two nightlies, and those between them, oldest first."""
    lookups, project = scope.lookups, scope.project
    if not one.nightly:
        first, last = sorted((one.version, other.version), key=Version)
        inner = [each for each in lookups.releases(project) if Version(first) < Version(each) < Version(last)]
        return [Wheel(project=project, version=version) for version in (first, *inner, last)]
    with suppress(UnableError):
        ends = [place(scope, one), place(scope, other)]
        older, newer = ends[::-1] if scope.repository.is_ancestor(ends[1].commit, ends[0].commit) else ends
        inner_wheels = prebuilt_between(scope, older.commit, newer.commit)
        return [each.wheel for each in (older, *inner_wheels, newer) if each.wheel]
    # With no history, the feed's dates give the order.
    listed = [*dict.fromkeys([*lookups.nightlies(project), one.version, other.version])]
    start, stop = sorted(listed.index(each.version) for each in (one, other))
    return [Wheel(project=project, version=version, nightly=True) for version in listed[start : stop + 1]]


def prebuilt_between(scope: Scope, before: str, after: str, *, ends: bool = False) -> list[PlacedWheel]:
    if scope.request.in_checkout or scope.project.build:
        return []
    found = scope.lookups.once(scope.lookups.prebuilt(scope.project).between, before, after)
    inner = [each for each in found if ends or each.commit not in (before, after)]
    return [PlacedWheel(each.wheel, each.commit, each.commit) for each in inner]


def place(scope: Scope, wheel: Wheel) -> PlacedWheel:
    """Locates a wheel in the history, or raises UnableError."""
    project = scope.project
    if wheel.nightly:
        if commit := scope.lookups.prebuilt(project).commit_of(wheel.version) or _named_by(scope, wheel):
            return PlacedWheel(wheel, commit, commit)
        raise UnableError(f"The history of {project} lacks the commit that {wheel.version} was built from.")
    if placed := scope.lookups.placed(project, wheel.version):
        return PlacedWheel(wheel, placed.commit, placed.branch_point, placed.tagged)
    raise UnableError(f"The history of {project} has neither a tag nor a release branch for {wheel.version}.")


def _named_by(scope: Scope, wheel: Wheel) -> str | None:
    """Resolves the commit in a wheel's version. A wheel that has left its feed may still be cached."""
    name = commit_in(wheel.version)
    return name and scope.lookups.commit(scope.project, name)


def place_all(scope: Scope, wheels: Sequence[Wheel]) -> list[PlacedWheel]:
    """Locates the wheels, leaving out those that the history doesn't know."""
    placed = []
    for wheel in wheels:
        with suppress(UnableError):
            placed.append(place(scope, wheel))
    return placed


def placed_releases(scope: Scope) -> list[PlacedWheel]:
    versions = scope.lookups.releases_if_any(scope.project)
    return place_all(scope, [Wheel(project=scope.project, version=version) for version in versions])


def around(scope: Scope, before: str, after: str) -> list[PlacedWheel]:
    """Every wheel that a commit between the two might run on, oldest first."""
    earlier = scope.lookups.once(scope.lookups.prebuilt(scope.project).newest, before)
    prebuilt = [PlacedWheel(earlier.wheel, earlier.commit, earlier.commit)] if earlier else []
    prebuilt += prebuilt_between(scope, before, after, ends=True)
    wheels = [*dict.fromkeys([*placed_releases(scope), *prebuilt])]
    if not prebuilt:
        return wheels
    order = scope.lookups.once(_oldest_first, scope.repository, tuple(each.branch_point for each in wheels))
    return sorted(wheels, key=lambda each: order.index(each.branch_point))


def _oldest_first(repository: Repository, commits: Sequence[str]) -> list[str]:
    ancestors = repository.text("rev-list", "--topo-order", "--reverse", *commits, "--").split()
    return [*filter({*commits}.__contains__, ancestors)]


def search(
    scope: Scope, wheels: Sequence[Wheel], oracle: Oracle | None, *, find_all: bool = False
) -> tuple[Scope, Searched]:
    """Searches a list of wheels. Also returns the scope for finer levels, with these versions' companions."""
    if scope.versions is None and not any(wheel.url for wheel in wheels):
        scope = replace(scope, versions=tuple(wheel.version for wheel in wheels))
    variants = [scope.variant(wheel) for wheel in wheels]
    return scope, scope.evidence.search(line(scope, variants), oracle, find_all=find_all)


def line(scope: Scope, variants: Sequence[Variant]) -> Line:
    is_ready = scope.lookups.provider.is_ready
    return Line.of(variants, {at for at, each in enumerate(variants) if scope.lookups.once(is_ready, each)})
