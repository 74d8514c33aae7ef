"""Opens a project's git history: a path is read in place, and a URL gets a private bare clone."""

import re
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from oddlane.jobs.cache import Cache, Entry
from oddlane.jobs.data import digest
from oddlane.jobs.errors import UnableError, UsageError
from oddlane.jobs.history.git import GitError, git
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.projects import Project

MOST_PACKS, MOST_LOOSE_OBJECTS = 50, 6700
GIT_LOCKS = ("refs/**/*.lock", "packed-refs.lock", "objects/info/**/*.lock")
"""A git that was killed leaves these, and they would fail every later fetch."""
# The commit graph speeds up merge-base, the slowest git call of a search.
FETCH = ("fetch", "--quiet", "--no-tags", "--write-commit-graph")


def is_url(location: str) -> bool:
    """Applies git's own rule: a URL has a scheme, or a colon before any slash, as in `git@host:path`."""
    return bool(re.match(r"[^/]+:", location))


def without_credentials(location: str) -> str:
    return re.sub(r"(?<=://)[^/@\s]+@", "", location)


class Clone(Repository):
    def __init__(self, entry: Entry, project: Project, url: str, doing: Callable[[str], None]) -> None:
        super().__init__(entry.folder)
        self._entry = entry
        self._project = project
        self._url = url
        self._doing = doing

    def refresh(self) -> None:
        self._doing(f"Fetching the history of {self._project} from {without_credentials(self._url)}")
        # git refuses a plain name that the source lacks, but not a pattern that matches nothing.
        patterns = [ref if "*" in ref else f"{ref}*" for ref in self._project.refs]
        self._fetch("--prune", refspecs=[f"+refs/{ref}:refs/{ref}" for ref in patterns])
        # The source's HEAD may name a branch that it doesn't have.
        with suppress(GitError):
            self._fetch(refspecs=["+HEAD:refs/default"])
        self._repack()

    def fetch(self, name: str) -> str | None:
        if re.fullmatch(r"[0-9a-f]{40,64}", name) and self.resolve(name):
            return name
        ref = f"refs/fetched/{digest(name)}"
        try:
            self._fetch(refspecs=[f"+{name}:{ref}"])
        except UnableError:
            return None
        return self.resolve(ref)

    def _repack(self) -> None:
        """Runs `git gc --auto`, which does nothing until fetches have left many packs or loose objects."""
        settings = {"auto": MOST_LOOSE_OBJECTS, "autoPackLimit": MOST_PACKS, "autoDetach": "false"}
        # A baseline may still name a commit that a force push dropped.
        settings |= {"pruneExpire": "90.days.ago", "cruftPacks": "true"}
        options = [word for name, value in settings.items() for word in ("-c", f"gc.{name}={value}")]
        with self._entry.lock:
            try:
                self.raw(*options, "gc", "--auto", "--quiet")
            except GitError as error:
                self._doing(f"The clone of {self._project} can't be repacked: {error}")

    def _fetch(self, *options: str, refspecs: list[str]) -> None:
        with self._entry.lock:
            for stale in [path for pattern in GIT_LOCKS for path in self.path.glob(pattern)]:
                stale.unlink()
            try:
                self.raw(*FETCH, *options, "--end-of-options", self._url, *refspecs)
            except GitError as error:
                raise GitError(without_credentials(f"git can't fetch {self._url}: {error}")) from None


class Repositories:
    def __init__(self, cache: Cache, doing: Callable[[str], None] = lambda _: None) -> None:
        self._cache = cache
        self._doing = doing
        self._guard = threading.Lock()
        self._refreshed: set[Path] = set()
        self.failed_fetches: dict[str | None, str] = {}
        """The error for each `clone` that could not be fetched, where an earlier copy was used instead."""

    def open(self, project: Project) -> Repository:
        """Opens the history as this machine has it, without fetching."""
        if project.clone is None:
            raise UnableError(f"The history of {project} is not known: give --repo, or `clone` in its table.")
        if not is_url(project.clone):
            return _local(Path(project.clone))
        key = digest(project.clone)
        self._cache.get("clones", key, without_credentials(project.clone), _init)
        return Clone(self._cache.entry("clones", key), project, project.clone, self._doing)

    def fresh(self, project: Project) -> Repository:
        """Opens the history, fetching it on first use. If that fails, an earlier clone is used as it is."""
        repository = self.open(project)
        with self._guard:
            if repository.path not in self._refreshed:
                try:
                    repository.refresh()
                except GitError as error:
                    if not repository.text("for-each-ref", "--count=1", "refs/heads"):
                        raise
                    self.failed_fetches[project.clone] = str(error)
                    self._doing(f"{error} Going on with what was fetched before.")
                self._refreshed.add(repository.path)
        return repository

    def holding(self, project: Project, commit: str) -> Repository:
        """Opens the history, fetching only if it lacks the commit."""
        repository = self.open(project)
        if not (repository.resolve(commit) or self.fresh(project).fetch(commit)):
            raise UnableError(f"The history of {project} has no commit {commit}.")
        return repository


def _init(folder: Path) -> None:
    git(folder, "init", "--quiet", "--bare")
    git(folder, "symbolic-ref", "HEAD", "refs/default")


def _local(path: Path) -> Repository:
    try:
        # The git folder, so that pathspecs start at the top even when the path is a subfolder.
        return Repository(Path(Repository(path).text("rev-parse", "--absolute-git-dir")))
    except GitError as error:
        raise UsageError(f"{path} is not a git repository that can be read: {error}") from None
