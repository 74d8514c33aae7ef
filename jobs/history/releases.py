"""Lists a project's releases, and locates them in its git history."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from packaging.utils import NormalizedName, canonicalize_name
from packaging.version import InvalidVersion, Version

from oddlane.jobs.errors import UsageError
from oddlane.jobs.history.index import Index
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.model import Wheel
from oddlane.jobs.projects import Project
from oddlane.jobs.spelling import one_of


def releases(index: Index, project: Project, *, refresh: bool = False) -> list[str]:
    """Lists the releases, oldest first, without release candidates or labels such as +cpu."""
    if project.package is None:
        return []
    oldest = Version(project.oldest_release or "0")
    offered = index.versions(project.package, project.index, refresh=refresh)
    return list(dict.fromkeys(each.public for each in offered if each >= oldest and not each.is_prerelease))


def release_named(index: Index, project: Project, typed: str) -> str:
    """Returns a typed release as the index spells it: `3.4.0` for `v3.4`."""
    if project.package is None:
        raise UsageError(f"{project} has no releases: its table names no `package`.")
    try:
        wanted = Version(Version(typed).public)
    except InvalidVersion:
        wanted = None
    for refresh in (False, True):
        known = releases(index, project, refresh=refresh)
        if found := [release for release in known if Version(release) == wanted]:
            return found[0]
    raise UsageError(
        f"{project} has no release {typed.strip()} that oddlane can run on Python {index.python_version}. "
        f"There are: {', '.join(known) or 'none'}."
    )


def wheel_named(index: Index, projects: Mapping[str, Project], typed: str) -> Wheel:
    """Resolves `--with NAME==VERSION`. NAME is a project, or its package."""
    name, equals, version = (part.strip() for part in typed.partition("=="))
    if not (name and equals and version):
        raise UsageError(f"--with takes NAME==VERSION, such as triton==3.4.0, and not {typed!r}.")
    by_package = {
        canonicalize_name(each.package): each for each in reversed([*projects.values()]) if each.package
    }
    known = by_package | {canonicalize_name(each.name): each for each in projects.values() if each.package}
    project = known[NormalizedName(one_of(canonicalize_name(name), sorted(known), "project"))]
    return Wheel(project=project, version=release_named(index, project, version))


@dataclass(frozen=True)
class Placed:
    version: str
    commit: str
    tagged: bool
    """If False, `commit` is the head of the release's branch, which may be later than the release."""
    branch_point: str


def release_commit(repository: Repository, project: Project, version: str) -> tuple[str | None, bool]:
    """Returns a release's commit, and whether a tag names it. Forks often have only the release branch."""
    parsed = Version(version)
    names = {"version": version, "major": parsed.major, "minor": parsed.minor}
    tagged = repository.resolve(f"refs/tags/{project.release_tag.format(**names)}")
    return tagged or repository.branch(project.release_branch.format(**names)), tagged is not None


def place(repository: Repository, project: Project, version: str) -> Placed | None:
    commit, tagged = release_commit(repository, project, version)
    if commit is None:
        return None
    main = repository.branch(project.main_branch) or repository.resolve("HEAD")
    return Placed(version, commit, tagged, (main and repository.merge_base(commit, main)) or commit)


def neighbours(repository: Repository, placed: Iterable[Placed], commit: str) -> list[Placed]:
    """Returns the first release that has the commit, then the last one that branched off before it.

    `placed` is oldest first.
    """
    ordered = list(placed)
    newer = next((each for each in ordered if repository.is_ancestor(commit, each.commit)), None)
    earlier = ordered[: ordered.index(newer)] if newer else ordered
    older = next((each for each in earlier[::-1] if repository.is_ancestor(each.branch_point, commit)), None)
    return [each for each in (newer, older) if each]
