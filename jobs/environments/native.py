"""Decides whether some commits can be tested without building them."""

import re
from collections.abc import Sequence

from oddlane.jobs.environments.builds import sharing
from oddlane.jobs.environments.builds.checkout import empty_tree
from oddlane.jobs.environments.builds.roots import has_project_files
from oddlane.jobs.history.git import GitError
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


def uses_new_names(
    repository: Repository, project: Project, wheel_commit: str, parent: str, commit: str
) -> bool:
    """Whether a commit's Python takes up a name that the native sources have gained since the wheel."""
    native = native_paths(project)
    shared = _added_names(repository, parent, commit, [project.python_tree or "."])
    shared &= _added_names(repository, wheel_commit, commit, native)
    if not shared:
        return False
    # git's own search takes many seconds for this many words, so it only prints the files.
    try:
        old = repository.text("grep", "-I", "-h", "-e", "", wheel_commit, "--", *native)
    except GitError:  # There are no such files.
        return True
    # Each pattern starts with the name itself, which `re` finds fastest.
    return not all(re.search(rf"{name}\b(?<!\w{name})", old, re.ASCII) for name in shared)


def _added_names(repository: Repository, before: str, after: str, pathspecs: Sequence[str]) -> set[str]:
    diff = repository.text("diff-tree", "-p", "--unified=0", before, after, "--", *pathspecs)
    rows = (row[1:] for row in diff.split("\n") if row.startswith("+") and not row.startswith("+++"))
    added = (re.sub(r"(^|\s)# .*", "", row) for row in rows)  # A word in a comment is no name.
    return {name for row in added for name in re.findall(r"\b[A-Za-z_]\w{2,}", row, re.ASCII)}


def native_paths(project: Project) -> Sequence[str]:
    return project.native or (".", f":(exclude){project.python_tree}")
