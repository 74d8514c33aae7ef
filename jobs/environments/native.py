"""Decides whether some commits can be tested without building them."""

import re

from oddlane.jobs.environments.builds import sharing
from oddlane.jobs.environments.builds.checkout import empty_tree
from oddlane.jobs.environments.builds.roots import has_project_files
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.projects import Project

NEVER_BUILT = re.compile(
    r"(.*/)?(tests?|docs?|benchmarks?|examples?|tutorials?)/.*|\.[^/]+/.*"
    r"|(.*/)?(README|LICENSE|CHANGE(S|LOG)|NOTES)[^/]*|.*\.(md|rst)",
    re.IGNORECASE,
)
COMPILED = re.compile(r".*\.(c|cc|cpp|cxx|cu|hip|pyx|rs|f|f90|go|proto|py\.in)|\.gitmodules", re.IGNORECASE)


def only_python(repository: Repository, project: Project, one: str, other: str) -> bool:
    """Whether two commits differ only in Python that an overlay shows, and in tests and docs.

    A path that the project's table does not call native may still reach the build, as a version file does.
    """
    tree, parts = (
        f"{project.python_tree}/",
        tuple(f"{project.python_tree}/{part}/" for part in project.wheel_parts),
    )
    return not (project.native and sharing.native_changes(repository, project, one, other)) and all(
        path.endswith((".py", ".pyi")) and not path.startswith(parts)
        if path.startswith(tree)
        else NEVER_BUILT.fullmatch(path)
        for path in repository.changed_paths(one, other)
    )


def touches_native(repository: Repository, project: Project, one: str, other: str) -> bool:
    if project.native:
        return sharing.native_changes(repository, project, one, other)
    return not only_python(repository, project, one, other)


def native_commits(repository: Repository, project: Project, before: str, after: str) -> list[str]:
    """The commits in `before..after` that change native sources, oldest first."""
    return repository.text("rev-list", "--reverse", f"{before}..{after}", "--", *project.native).split()


def is_pure_python(repository: Repository, project: Project, commit: str) -> bool:
    """Whether a commit's files can be imported as they are."""
    paths = repository.changed_paths(empty_tree(repository), commit)
    own_back_end = "backend-path" in (repository.read(commit, "pyproject.toml") or "")
    compiled = any(COMPILED.fullmatch(path) and not NEVER_BUILT.fullmatch(path) for path in paths)
    python = any(path.endswith(".py") for path in paths)
    return python and not (project.build or project.native or own_back_end or compiled)


def can_be_built(repository: Repository, project: Project, commit: str) -> bool:
    return bool(project.build) or has_project_files(repository, project, commit)
