"""Look-ups in package indexes, git histories and the cache. Each is made once and then remembered."""

import functools
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, cast

from oddlane.jobs.bisect.request import End
from oddlane.jobs.environments.choice import Choice, choose, choose_pair
from oddlane.jobs.environments.provider import Provider
from oddlane.jobs.errors import UnableError, UsageError
from oddlane.jobs.history.cuda import on_a_gpu
from oddlane.jobs.history.index import Index
from oddlane.jobs.history.nightlies import commit_in, date_of, feed_wheels
from oddlane.jobs.history.prebuilt import PrebuiltWheels
from oddlane.jobs.history.problems import Problem, lag
from oddlane.jobs.history.releases import Placed, place, release_named, releases
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.history.revisions import classify
from oddlane.jobs.model import Variant
from oddlane.jobs.projects import Project

Value = TypeVar("Value")
CACHED_QUESTIONS = (
    "branch",
    "commit",
    "merge_base",
    "between",
    "line",
    "descendants",
    "first_parents",
    "cut_off",
    "read",
)


class CachedRepository(Repository):
    """A bisection asks the same questions at every step."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        for question in CACHED_QUESTIONS:
            setattr(self, question, functools.cache(getattr(self, question)))


class Lookups:
    """Keep one for as long as a search runs."""

    def __init__(self, provider: Provider, index: Index) -> None:
        self.provider = provider
        self.index = index
        self._answers: dict[Hashable, object] = {}
        self._built: dict[Hashable, set[int]] = {}

    def once(self, question: Callable[..., Value], *arguments: Hashable) -> Value:
        """A host that can't be reached is remembered too, so that it is waited for only once."""
        key = (question, *arguments)
        if key not in self._answers:
            try:
                self._answers[key] = question(*arguments)
            except UnableError as error:
                self._answers[key] = error
        if isinstance(known := self._answers[key], UnableError):
            raise known
        return cast(Value, known)

    def releases(self, project: Project) -> list[str]:
        return self.once(releases, self.index, project)

    def releases_if_any(self, project: Project) -> list[str]:
        with suppress(UnableError):
            return self.releases(project)
        return []

    def nightlies(self, project: Project) -> list[str]:
        """The feed's versions by date, which needs no history. `prebuilt` has their true order."""
        return [*self.once(feed_wheels, self.index, project)]

    def prebuilt(self, project: Project) -> PrebuiltWheels:
        return self.once(PrebuiltWheels, self.repository(project), self.index, project)

    def built_among(self, first: Variant, commits: Sequence[str]) -> set[int]:
        """The positions of the commits that needed no build when the line was first searched."""
        key = (first, commits[-1], len(commits))
        if key not in self._built:
            self._built[key] = self.provider.built_among(first, commits)
        return self._built[key]

    def choose(self, project: Project, commit: str, *, trusted: bool = True) -> Choice:
        """How to test one commit with no build, if there is a way."""
        return choose(self.prebuilt(project), commit, trusted=trusted)

    def choose_pair(self, project: Project, base: str, head: str) -> tuple[Choice, Choice]:
        return choose_pair(self.prebuilt(project), base, head)

    def on_a_gpu(self, project: Project, driver: str | None) -> Project:
        return self.once(on_a_gpu, self.index, project, driver)

    def problems(self, project: Project, head: str | None = None) -> list[Problem]:
        """What has failed so far without stopping the work. With a head, also a feed that lags behind it."""
        lagging = lag(self.prebuilt(project), head) if head else None
        fetch = self.provider.repositories.failed_fetches.get(project.clone)
        return [
            *([Problem(kind="fetch", detail=fetch)] if fetch else []),
            *(Problem(kind="index", detail=detail) for detail in self.index.outages.values()),
            *([lagging] if lagging else []),
        ]

    def repository(self, project: Project) -> Repository:
        return self.once(CachedRepository, self.once(self.provider.repositories.fresh, project).path)

    def commit(self, project: Project, name: str) -> str | None:
        return self.once(_look_up, self.once(self.provider.repositories.fresh, project), name)

    def placed(self, project: Project, version: str) -> Placed | None:
        return self.once(place, self.repository(project), project, version)

    def end(self, project: Project, typed: str) -> End:
        """What a REV names. Raises UsageError, with what there is instead, if it names nothing."""
        revision = classify(project, typed)
        if revision.kind == "release":
            return End(level="release", revision=release_named(self.index, project, revision.text))
        if revision.kind == "nightly":
            return End(level="nightly", revision=self._nightly_named(project, revision.text))
        if commit := self.commit(project, revision.text):
            return End(level="commit", revision=commit)
        raise UsageError(f"The history of {project} has no revision {revision.text!r}.")

    def _nightly_named(self, project: Project, typed: str) -> str:
        """A version in any spelling, or the last wheel of a date."""
        offered = self.nightlies(project)
        if commit := commit_in(typed):
            matching = [each for each in offered if (commit_in(each) or "").startswith(commit[:7])]
        else:
            day = date_of(typed) or "-".join(part.zfill(2) for part in typed.split("-"))
            matching = [each for each in offered if date_of(each) == day]
            spellings = (typed.lower(), typed.partition("+")[0])
            matching = [each for each in spellings if each in matching][:1] or matching
        if not matching:
            names = ", ".join([*dict.fromkeys(date_of(each) or each for each in offered)][-90:]) or "none"
            raise UsageError(f"The nightly index of {project} has no wheel from {typed}. It has: {names}.")
        return self.in_order(project, matching)[-1]

    def in_order(self, project: Project, versions: Sequence[str]) -> list[str]:
        """Nightlies by the history if it has them all, and else as they are given."""
        if len(versions) > 1 and project.clone:
            with suppress(UnableError):
                commits = [self.prebuilt(project).commit_of(each) for each in versions]
                if all(commits):
                    depths = [self.repository(project).text("rev-list", "--count", f"{c}") for c in commits]
                    return [each for _, each in sorted(zip(map(int, depths), versions, strict=True))]
        return [*versions]


def _look_up(repository: Repository, name: str) -> str | None:
    return repository.resolve(name) or repository.branch(name) or repository.fetch(name)
