"""Shares one native build among all commits with the same native sources.

A commit's prefix is a copy of the shared one, in which the Python files that differ are replaced. Where that
might not equal a real build of the commit, nothing is shared.
"""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path, PurePosixPath

from oddlane.jobs.data import digest
from oddlane.jobs.environments.builds import roots
from oddlane.jobs.environments.builds.checkout import empty_tree
from oddlane.jobs.history.diffs import ABSENT, SUBMODULE, ChangedFile, changed_files
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.model import Diff
from oddlane.jobs.projects import Project

RECIPE_FILES = (*roots.PROJECT_FILES, "MANIFEST.in")
PLAIN_FILES = ("100644", "100755")


def can_share(project: Project) -> bool:
    """Whether the project's table separates native from Python files. If not, every file counts as native."""
    return bool(project.native and project.python_tree and project.module) and project.build is None


def native_sources(repository: Repository, project: Project, commit: str) -> str:
    """Hashes a commit's native paths, including submodules and build files such as setup.py."""
    # ls-tree knows no globs or exclusions, so this lists the files as a diff from nothing.
    listing = ("diff-tree", "-r", empty_tree(repository), commit, "--")
    # Listed separately, so that an exclusion among the native paths can't hide the build files.
    return digest(repository.raw(*listing, *project.native), repository.raw(*listing, *_build_files(project)))


def native_changes(repository: Repository, project: Project, one: str, other: str) -> bool:
    """Whether anything differs that only a build can test."""
    return any(
        repository.changed_paths(one, other, paths) for paths in (project.native, _build_files(project))
    )


def native_spans(repository: Repository, project: Project, line: Sequence[str]) -> list[range]:
    """Splits a list of commits into ranges that have the same native sources."""
    pairs = "".join(f"{after} {before}\n" for before, after in pairwise(line)).encode()
    paths = (*project.native, *_build_files(project))
    changed = set(
        repository.raw("diff-tree", "--stdin", "-r", "-s", "--", *paths, feed=pairs).decode().split()
    )
    cuts = [0, *(index for index, commit in enumerate(line) if commit in changed), len(line)]
    return [range(start, stop) for start, stop in pairwise(cuts)]


def _build_files(project: Project) -> list[str]:
    return roots.pathspecs(project, RECIPE_FILES)


def install_python_tree(
    repository: Repository, project: Project, built: str, shared: Path, commit: str, prefix: Path
) -> bool:
    """Fills `prefix` for `commit`, from the prefix `shared` of the commit `built`. False if it can't."""
    assert project.python_tree and project.module
    replacements: dict[Path, str | None] = {}
    for changed in changed_files(repository, Diff(start=built, end=commit)):
        path = changed.path
        if not path.is_relative_to(project.python_tree):
            if SUBMODULE in (changed.old_mode, changed.new_mode) or _is_installed_elsewhere(path, shared):
                return False
            continue
        installed = project.module / Path(path.relative_to(project.python_tree))
        if not _can_replace(repository, shared, installed, changed):
            return False
        init_deleted = path.name == "__init__.py" and changed.new_mode == ABSENT
        if init_deleted and repository.object_ids([commit], str(path.parent)) != [None]:
            return False  # A build may leave out what remains of that package.
        if changed.old_mode == ABSENT or (shared / installed).exists():
            replacements[installed] = None if changed.new_mode == ABSENT else changed.new_id
    shutil.copytree(shared, prefix, symlinks=True, copy_function=os.link, dirs_exist_ok=True)
    # Deletions go first, since a file may have become a folder.
    for installed, blob in sorted(replacements.items(), key=lambda item: item[1] is not None):
        _replace(prefix, installed, None if blob is None else _content(repository, blob))
    return True


def _is_installed_elsewhere(path: PurePosixPath, shared: Path) -> bool:
    """Whether the wheel seems to hold a file outside the module, as `src/helpers/a.py` in `helpers/`."""
    places = [shared.joinpath(*path.parts[start:]) for start in range(len(path.parts))]
    return any(place.is_file() or (place.parent != shared and place.parent.is_dir()) for place in places)


def _can_replace(repository: Repository, shared: Path, installed: Path, changed: ChangedFile) -> bool:
    """Whether it is a regular file inside the prefix, which the build copied unchanged or left out."""
    file = shared / installed
    if (
        not {changed.old_mode, changed.new_mode} <= {ABSENT, *PLAIN_FILES}
        or file.resolve() != shared.resolve() / installed
    ):
        return False
    # Cython and mypyc compile a source to an extension of the same name.
    if any(file.parent.glob(f"{file.stem}.*so")) or not (shared / installed.parts[0]).is_dir():
        return False
    if changed.old_mode == ABSENT:
        # Only the build files decide whether a new data file or a new package is installed.
        return file.suffix == ".py" and file.stem != "__init__" and file.parent.is_dir() and not file.exists()
    if not file.exists():
        return True
    return file.is_file() and file.read_bytes() == _content(repository, changed.old_id)


def _content(repository: Repository, blob: str) -> bytes:
    return repository.raw("cat-file", "blob", blob)


def _replace(prefix: Path, installed: Path, content: bytes | None) -> None:
    file = prefix / installed
    # It is a hard link, so writing to it would change the shared build too.
    for stale in (file, *file.parent.glob(f"__pycache__/{file.stem}.*.pyc")):
        stale.unlink(missing_ok=True)
    if content is not None:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    else:
        # An empty folder would still import, as a namespace package.
        for folder in (file.parent / "__pycache__", *(prefix / each for each in installed.parents[:-1])):
            with suppress(OSError):
                folder.rmdir()
