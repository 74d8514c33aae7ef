"""Finds a project's prebuilt wheels, in its nightly feed and at its `wheel_url`, and their commits."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

from oddlane.jobs.data import digest
from oddlane.jobs.errors import UnableError
from oddlane.jobs.history import downloads
from oddlane.jobs.history.index import Index
from oddlane.jobs.history.nightlies import commit_in, commit_inside, feed_wheels, source_named_by
from oddlane.jobs.history.releases import Placed, neighbours, place, releases
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.model import Wheel
from oddlane.jobs.projects import Project

REQUESTS_AT_ONCE = 8
# `wheel_url` has no listing, so each commit costs a request.
MOST_COMMITS_ASKED = 1024
RECENT_COMMITS_ASKED = 256
MISSING_WHEEL_SECONDS = 30


@dataclass(frozen=True)
class Prebuilt:
    wheel: Wheel
    commit: str


class PrebuiltWheels:
    """Lists the feed once. A host that is down raises nothing, and is recorded in `index.outages`."""

    def __init__(self, repository: Repository, index: Index, project: Project) -> None:
        self.repository = repository
        self.index = index
        self.project = project
        self._asked: dict[str, bool] = {}

    def between(self, before: str, after: str) -> list[Prebuilt]:
        """Lists the wheels from the two commits' merge base to `after`, both included, oldest first."""
        fork = self.repository.merge_base(before, after) if self._has_any else None
        return self._among(self.repository.line(fork, after)) if fork else []

    def newest(self, commit: str) -> Prebuilt | None:
        """Returns the commit's own wheel, or else that of its nearest ancestor that has one."""
        if not self._has_any:
            return None
        ancestors = self.repository.text("rev-list", "--date-order", commit, "--").split()
        listed = next((at for at, each in enumerate(ancestors) if each in self._by_commit), len(ancestors))
        recent = ancestors[: min(listed, RECENT_COMMITS_ASKED)]
        for start in range(0, len(recent), REQUESTS_AT_ONCE):
            if found := self._among(recent[start : start + REQUESTS_AT_ONCE]):
                return found[0]
        return next(iter(self._among(ancestors[listed : listed + 1])), None)

    def commit_of(self, version: str) -> str | None:
        """Returns a wheel's commit. For a wheel that the feed has dropped, it comes from the version."""
        named = commit_in(version)
        return self._commits.get(version) or (named and self.repository.resolve(named))

    def releases_near(self, commit: str) -> list[Prebuilt]:
        """Returns the first release that has the commit, then the last one that branched off before it."""
        return [
            Prebuilt(Wheel(project=self.project, version=each.version), each.commit)
            for each in neighbours(self.repository, self._releases, commit)
        ]

    @cached_property
    def _releases(self) -> list[Placed]:
        try:
            versions = releases(self.index, self.project)
        except UnableError:
            return []
        return [each for version in versions if (each := place(self.repository, self.project, version))]

    @cached_property
    def listed(self) -> dict[str, str]:
        """The feed's versions and their URLs, whether or not the history has their commits."""
        try:
            return feed_wheels(self.index, self.project)
        except UnableError:
            return {}

    @property
    def _has_any(self) -> bool:
        return bool(self.project.wheel_url or self._commits)

    def _among(self, commits: Sequence[str]) -> list[Prebuilt]:
        unlisted = [each for each in commits if each not in self._by_commit and self.project.wheel_url]
        asked = unlisted[:: math.ceil(len(unlisted) / MOST_COMMITS_ASKED) or 1]
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            self._asked |= zip(asked, [*pool.map(self._has_wheel_at_url, asked)], strict=True)
        return [
            Prebuilt(Wheel(project=self.project, version=self._by_commit.get(each, each), nightly=True), each)
            for each in commits
            if each in self._by_commit or self._asked.get(each)
        ]

    def _has_wheel_at_url(self, commit: str) -> bool:
        template = self.project.wheel_url or ""
        if commit in self._asked:
            return self._asked[commit]
        url = template.replace("{commit}", commit)

        def ask() -> bool:
            if template in self.index.outages:
                raise UnableError(self.index.outages[template])
            return downloads.exists(url)

        try:
            return self.index.cached(digest(url), ask, lambda found: 3600 if found else MISSING_WHEEL_SECONDS)
        except UnableError as error:
            self.index.outages[template] = str(error)
            return False

    @cached_property
    def _by_commit(self) -> dict[str, str]:
        """Maps commits to versions. Of two wheels of one commit, the later is taken."""
        return {commit: version for version, commit in self._commits.items()}

    @cached_property
    def _commits(self) -> dict[str, str]:
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            named = dict(zip(self.listed, pool.map(self._commit_named_by, self.listed), strict=True))
        known = self.repository.subjects([*filter(None, named.values())])
        return {
            version: source_named_by(known[name][1]) or known[name][0]
            for version, name in named.items()
            if name in known
        }

    def _commit_named_by(self, version: str) -> str | None:
        try:
            return commit_in(version) or commit_inside(self.index, self.project, self.listed[version])
        except downloads.MissingFileError:
            return None  # It has expired since it was listed.
        except UnableError as error:
            self.index.outages.setdefault(self.project.nightly_index, str(error))
            return None
