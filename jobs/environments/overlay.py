"""Installs a commit's Python over a wheel's native parts: all of it (an overlay), or one diff (a patch).

The layer holds only the module. The wheel's own layer goes behind it, for its metadata and dependencies.
"""

import fnmatch
import io
import os
import posixpath
import shutil
import tarfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from oddlane.jobs.errors import UnusableRevisionError
from oddlane.jobs.history.diffs import apply, changed_files
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.model import Diff
from oddlane.jobs.projects import Project

MOST_LINKS = 8


def python_pathspecs(project: Project) -> list[str]:
    """The paths whose changes an overlay shows."""
    tree = _layout(project)[0]
    return [tree, *(f":(exclude){tree}/{part}" for part in project.wheel_parts)]


def install_overlay(
    repository: Repository,
    project: Project,
    commit: str,
    wheel: Path,
    layer: Path,
    *,
    wheel_commit: str | None = None,
) -> None:
    tree, module = _layout(project)
    if repository.object_ids([commit], tree) == [None]:
        raise UnusableRevisionError(f"This commit has no {tree}.")
    excluded = [f":(exclude){part}" for part in project.wheel_parts]
    archive = repository.raw("-c", "core.autocrlf=false", "archive", f"{commit}:{tree}", "--", ".", *excluded)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        # A pull request writes this tree, and a link or a `..` in it could lead out of the layer.
        members = {each.name: each for each in files if ".." not in PurePosixPath(each.name).parts}
        for name, member in members.items():
            if (target := _followed(member, members)).isfile():
                _write(files, target, layer / module / name)
    # After every write, so that none of the commit's files goes through a link into the wheel.
    for file in [*(layer / module).rglob("*.py")]:
        _share_bytecode(wheel / file.relative_to(layer), file)
    _link_wheel_parts(project, wheel / module, layer / module)
    # Any other link gets what the wheel's build made of it.
    for name, member in members.items():
        packaged, place = wheel / module / name, layer / module / name
        if member.issym() and packaged.exists() and not place.exists():
            place.parent.mkdir(parents=True, exist_ok=True)
            place.symlink_to(packaged)
    (layer / module).mkdir(exist_ok=True)
    _link_generated(wheel / module, layer / module, _sources(repository, tree, commit, wheel_commit))


def _sources(repository: Repository, tree: str, commit: str, wheel_commit: str | None) -> set[str]:
    """The files and folders that a wheel has from the Python tree. Its build made all the others."""
    if wheel_commit:
        rows = repository.raw("ls-tree", "-r", "-z", wheel_commit, "--", f"{tree}/").split(b"\0")
        # A submodule is no blob: the build fills it in.
        paths = [row.partition(b"\t")[2] for row in rows if row.split()[1:2] == [b"blob"]]
    else:
        # Whatever the wheel's commit is, a file that the history has deleted was once a source.
        deleted = ("log", "--format=", "-z", "--name-only", "--no-renames", "--diff-filter=D")
        paths = repository.raw(*deleted, commit, "--", tree).split(b"\0")
    inside = [PurePosixPath(os.fsdecode(path)).relative_to(tree) for path in paths if path]
    return {str(each) for path in inside for each in (path, *path.parents)}


def _link_generated(packaged: Path, module: Path, sources: set[str], inside: Path = Path()) -> None:
    for name in {each.name for each in (packaged / inside).glob("*")} - {"__pycache__"}:
        path = inside / name
        if (module / path).is_symlink():
            continue
        if (module / path).is_dir():
            _link_generated(packaged, module, sources, path)
        elif not (module / path).exists() and str(path) not in sources:
            (module / path).symlink_to(packaged / path)


def install_patch(project: Project, wheel: Path, layer: Path) -> None:
    """Copies the wheel's Python files, for `apply_diffs` to change."""
    module = _layout(project)[1]

    def wheel_parts(folder: str, names: list[str]) -> list[str]:
        inside = Path(folder).relative_to(wheel / module)
        return [name for name in names if _is_wheel_part(project, inside / name)]

    shutil.copytree(wheel / module, layer / module, copy_function=os.link, ignore=wheel_parts)
    _link_wheel_parts(project, wheel / module, layer / module)


def apply_diffs(repository: Repository, project: Project, diffs: Sequence[Diff], layer: Path) -> None:
    tree, module = _layout(project)
    for diff in diffs:
        apply(repository, changed_files(repository, diff, python_pathspecs(project)), layer / module, tree)


def _layout(project: Project) -> tuple[str, str]:
    if project.python_tree is None or project.module is None:
        raise UnusableRevisionError(f"{project} names no `python_tree` and `module` to install over a wheel.")
    return project.python_tree, project.module


def _is_wheel_part(project: Project, path: Path) -> bool:
    return any(fnmatch.fnmatchcase(path.as_posix(), part) for part in project.wheel_parts)


def _followed(member: tarfile.TarInfo, members: dict[str, tarfile.TarInfo]) -> tarfile.TarInfo:
    """Follows a link inside the tree, since a wheel holds a copy of its target in its place."""
    for _ in range(MOST_LINKS):
        if member.issym():
            target = posixpath.normpath(posixpath.join(posixpath.dirname(member.name), member.linkname))
            member = members.get(target, member)
    return member


def _write(files: tarfile.TarFile, member: tarfile.TarInfo, path: Path) -> None:
    content = files.extractfile(member)
    assert content is not None
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.read())
    path.chmod(member.mode & 0o755)


def _share_bytecode(packaged: Path, file: Path) -> None:
    """Links the wheel's bytecode if the file is unchanged. Compiling all of torch again is slow."""
    if not (packaged.is_file() and file.is_file()) or packaged.read_bytes() != file.read_bytes():
        return
    # Python accepts bytecode that has its source's size and time.
    os.utime(file, ns=(packaged.stat().st_mtime_ns,) * 2)
    for compiled in packaged.parent.glob(f"__pycache__/{file.stem}.*.pyc"):
        link = file.parent / "__pycache__" / compiled.name
        with suppress(FileExistsError):  # The commit has its own.
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(compiled)


def _link_wheel_parts(project: Project, wheel_module: Path, module: Path) -> None:
    for part in project.wheel_parts:
        for path in wheel_module.glob(part):
            link = module / path.relative_to(wheel_module)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)
