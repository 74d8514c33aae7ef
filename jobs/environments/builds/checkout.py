"""Checks out a commit and its submodules. Objects are borrowed from the source, which is never written to."""

import posixpath
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from oddlane.jobs.errors import OddlaneError, UnusableRevisionError, tells_of_a_full_disk
from oddlane.jobs.history.clones import Repositories, is_url, without_credentials
from oddlane.jobs.history.diffs import SUBMODULE, apply, changed_files
from oddlane.jobs.history.git import GitError, git
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.model import Build, Diff
from oddlane.jobs.projects import Project

COMMITTER = (
    "-c",
    "user.name=oddlane",
    "-c",
    "user.email=",
    "-c",
    "commit.gpgSign=false",
    "-c",
    "core.hooksPath=/dev/null",
)


@dataclass(frozen=True)
class Submodule:
    name: str
    path: str
    url: str


@dataclass(frozen=True)
class Checkouts:
    repositories: Repositories
    trusted: bool

    def make(self, source: Build, folder: Path) -> list[Path]:
        """Checks out into `folder`. Returns the borrowed object folders, which a sandbox must show to git."""
        repository = self.repositories.holding(source.project, source.commit)
        return self._make(
            repository, _origin(repository, source.project), source.commit, folder, source.diffs
        )

    def _make(
        self, repository: Repository, origin: str, commit: str, folder: Path, diffs: Sequence[Diff] = ()
    ) -> list[Path]:
        borrowed = [_check_out(repository, origin, commit, folder)]
        moved: dict[str, str] = {}
        for diff in diffs:
            files = changed_files(repository, diff)
            apply(repository, files, folder)
            moved |= {str(file.path): file.new_id for file in files if file.new_mode == SUBMODULE}
        if diffs:
            # Some builds take their files from git, not from the work tree.
            git(folder, "add", "--all")
            git(folder, *COMMITTER, "commit", "--quiet", "--allow-empty", "--no-verify", "--message", "Undo")
        for submodule in _submodules(repository, commit):
            if pinned := moved.get(submodule.path) or _pinned_commit(repository, commit, submodule.path):
                url = resolve_url(origin, submodule.url)
                source = self._history_of(submodule, url, pinned, repository, origin)
                borrowed += self._make(source, url, pinned, folder / submodule.path)
        return borrowed

    def _history_of(
        self, submodule: Submodule, url: str, pinned: str, parent: Repository, origin: str
    ) -> Repository:
        # git fetches outside the sandbox, so a pull request must not choose where from.
        if not self.trusted and submodule not in _submodules(parent, "HEAD"):
            raise UnusableRevisionError(
                f"The submodule {submodule.path} is not the same as on the main branch."
            )
        local = Repository(parent.path / "modules" / submodule.name)
        if (local.path / "HEAD").exists() and local.resolve(pinned):
            return local
        if _is_local(url) and not _is_local(origin):
            raise UnusableRevisionError(f"The submodule {submodule.path} names a path on this machine.")
        try:
            return self.repositories.holding(Project(name=submodule.path, clone=url), pinned)
        except OddlaneError as error:
            if tells_of_a_full_disk(error):
                raise
            raise UnusableRevisionError(f"Can't get the submodule {submodule.path}: {error}") from None


def resolve_url(origin: str, url: str) -> str:
    """Resolves a relative submodule URL, such as `../other.git`, as git does."""
    if not url.startswith(("./", "../")):
        return url
    host = re.match(r"[^/]+://[^/]*|[^/]+:|", origin)
    assert host
    return host[0] + posixpath.normpath(posixpath.join(origin[host.end() :], url))


def _is_local(location: str) -> bool:
    return not is_url(location) or location.lower().startswith("file:")


def _origin(repository: Repository, project: Project) -> str:
    """Returns the base for relative submodule URLs: the clone's remote, or else the history's location."""
    if project.clone and is_url(project.clone):
        return project.clone
    path = repository.path.parent if repository.path.name == ".git" else repository.path
    return repository.text("config", f"--default={path}", "--get", "remote.origin.url")


def _check_out(repository: Repository, origin: str, commit: str, folder: Path) -> Path:
    """Sets up the checkout by hand: `git clone --shared` copies a shallow source, and only its branches."""
    folder.mkdir(parents=True, exist_ok=True)
    layout = repository.text(
        "rev-parse", "--show-object-format", "--path-format=absolute", "--git-common-dir"
    )
    object_format, source = layout.split("\n", 1)
    git(folder, "init", "--quiet", "--template=", f"--object-format={object_format}")
    objects = Path(source, "objects")
    (folder / ".git/objects/info/alternates").write_text(f"{objects}\n")
    if (shallow := Path(source, "shallow")).exists():
        shutil.copy(shallow, folder / ".git")
    # Many builds take their version from the nearest tag, and Git LFS asks the remote for its files.
    tags = repository.raw("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    (folder / ".git/packed-refs").write_bytes(tags)
    git(folder, "config", "--", "remote.origin.url", without_credentials(origin))
    (folder / ".git/HEAD").write_text(f"{commit}\n")
    if any(objects.glob("pack/*.promisor")):
        # A partial clone fetches what it lacks, in one request, for a diff that needs every file.
        repository.raw("diff-tree", "-r", "--shortstat", empty_tree(repository), commit)
    git(folder, "-c", "core.autocrlf=false", "reset", "--quiet", "--hard", "--no-recurse-submodules")
    return objects


def empty_tree(repository: Repository) -> str:
    return repository.text("hash-object", "-t", "tree", "--stdin")


def _submodules(repository: Repository, commit: str) -> list[Submodule]:
    try:
        listed = repository.text("config", "--null", f"--blob={commit}:.gitmodules", "--list")
    except GitError:
        return []
    tables: dict[str, dict[str, str]] = {}
    for name, key, value in re.findall(r"(?:^|\0)submodule\.([^\n\0]+)\.(\w+)\n([^\0]*)", listed):
        tables.setdefault(name, {})[key] = value
    return [
        Submodule(name, table["path"], table["url"])
        for name, table in tables.items()
        if {"path", "url"} <= table.keys() and table.get("update") != "none"
    ]


def _pinned_commit(repository: Repository, commit: str, path: str) -> str | None:
    """Returns a submodule's commit. None if .gitmodules lists a path that is no longer a submodule."""
    row = repository.text("--literal-pathspecs", "ls-tree", "--full-tree", commit, "--", path.rstrip("/"))
    found = re.match(r"160000 commit (\w+)", row)
    return found[1] if found else None
