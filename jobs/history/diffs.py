"""Applies or undoes a commit's diff on other files, and finds the later commits that edit its lines."""

import io
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from oddlane.jobs.errors import UnusableRevisionError
from oddlane.jobs.history.git import git
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.model import Diff, Hunk

ABSENT, LINK, EXECUTABLE, SUBMODULE = "000000", "120000", "100755", "160000"
HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)

Lines = tuple[int, int]
"""Half open, and counted from 0. An empty one is the gap that a deletion leaves."""
Edit = tuple[Lines, Lines]
"""The old lines, and the new ones that replace them."""
EVERY_LINE = (-1, sys.maxsize)


@dataclass(frozen=True)
class ChangedFile:
    path: PurePosixPath
    old_mode: str
    new_mode: str
    old_id: str
    new_id: str
    hunks: tuple[Hunk, ...] = ()
    """If there are any, only these are changed."""


def changed_files(repository: Repository, diff: Diff, pathspecs: Sequence[str] = ()) -> list[ChangedFile]:
    listing = repository.raw("diff-tree", "-r", "-z", "--no-renames", diff.start, diff.end, "--", *pathspecs)
    fields = os.fsdecode(listing).split("\0")
    rows = zip(fields[:-1:2], fields[1::2], strict=True)
    files = []
    for row, path in rows:
        old_mode, new_mode, old_id, new_id = row.lstrip(":").split()[:4]
        hunks = tuple(each for each in diff.hunks if each.path == path)
        if hunks or not diff.hunks:
            files.append(ChangedFile(PurePosixPath(path), old_mode, new_mode, old_id, new_id, hunks))
    return files


def apply(repository: Repository, files: Sequence[ChangedFile], folder: Path, inside: str = ".") -> None:
    """Merges changes into `folder`, which holds the repository's folder `inside`.

    Where the lines have changed since, the diff's version wins. So an undo always applies, and it is the
    run that shows whether the result makes sense.
    """
    # Deletions go first, since a file may have become a folder.
    for file in sorted(files, key=lambda each: each.new_mode != ABSENT):
        path = folder / file.path.relative_to(inside)
        if SUBMODULE in (file.old_mode, file.new_mode):
            continue
        if not path.parent.resolve().is_relative_to(folder.resolve()) or _is_folder_in_use(path):
            raise UnusableRevisionError(f"The diff can't be applied to {file.path}.")
        exists = os.path.lexists(path)
        ours = path.read_bytes() if exists and not path.is_symlink() else None
        # It may be a hard link, so writing to it would change the original too.
        for stale in (path, *path.parent.glob(f"__pycache__/{path.stem}.*.pyc")):
            stale.unlink(missing_ok=True)
        if file.new_mode != ABSENT and (exists or file.old_mode == ABSENT):
            _write(path, file.new_mode, _merged(repository, file, ours))


def _is_folder_in_use(path: Path) -> bool:
    if path.is_dir() and not path.is_symlink() and not any(path.iterdir()):
        path.rmdir()
    return path.is_dir() and not path.is_symlink()


def _merged(repository: Repository, file: ChangedFile, ours: bytes | None) -> bytes:
    theirs = repository.raw("cat-file", "blob", file.new_id)
    if ours is None or file.old_mode == ABSENT:
        return theirs
    versions = {"ours": ours, "base": repository.raw("cat-file", "blob", file.old_id), "theirs": theirs}
    if file.hunks:
        old, new = (io.BytesIO(each).readlines() for each in (versions["base"], theirs))
        for hunk in sorted(file.hunks, key=lambda each: each.old, reverse=True):
            old[slice(*hunk.old)] = new[slice(*hunk.new)]
        versions["theirs"] = theirs = b"".join(old)
    if ours == versions["base"] or any(b"\0" in content for content in versions.values()):
        return theirs
    with tempfile.TemporaryDirectory() as folder:
        for name, content in versions.items():
            Path(folder, name).write_bytes(content)
        return git(Path(folder), "merge-file", "--stdout", "--theirs", *versions)


def _write(path: Path, mode: str, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if mode == LINK:
        path.symlink_to(os.fsdecode(content))
    else:
        path.write_bytes(content)
        path.chmod(0o755 if mode == EXECUTABLE else 0o644)


def later_edits(
    repository: Repository, diff: Diff, end: str, pathspecs: Sequence[str] = (), whole_files: bool = False
) -> list[Diff]:
    """The commits after a diff, on any branch that leads to `end`, that edit its lines. Oldest first."""
    paths = [f":(literal){path}" for path in repository.changed_paths(diff.start, diff.end, pathspecs)]
    listing = ("rev-list", "--ancestry-path", "--topo-order", "--reverse", "--parents", f"{diff.end}..{end}")
    rows = [row.split() for row in repository.text(*listing, "--").splitlines()] if paths else []
    since = {diff.end, *(row[0] for row in rows)}
    parents = {commit: [each for each in its if each in since] for commit, *its in rows}
    steps = [(diff.end, diff.start), *((commit, each) for commit in parents for each in parents[commit])]
    hunks = _hunks(repository, steps, paths) if rows else {steps[0]: {}}
    owned = {diff.end: {path: [new for _, new in each] for path, each in hunks[steps[0]].items()}}
    if whole_files:
        owned[diff.end] = {path: [EVERY_LINE] for path in owned[diff.end]}
    edits = []
    for commit, its in parents.items():
        followed = [_follow_files(owned[parent], hunks[commit, parent]) for parent in its]
        owned[commit] = {
            path: [*{lines for each, _ in followed for lines in each[path]}] for path in owned[diff.end]
        }
        # A merge that agrees with one of its parents only brings in what that branch did.
        if all(edited for _, edited in followed):
            edits.append(Diff(start=its[0], end=commit))
    return edits


def _hunks(
    repository: Repository, steps: Sequence[tuple[str, str]], paths: Sequence[str]
) -> dict[tuple[str, str], dict[str, list[Edit]]]:
    """For each commit and parent, the hunks of each file."""
    pairs = "".join(f"{commit} {parent}\n" for commit, parent in steps).encode()
    options = ("--stdin", "--always", "-p", "-U0", "--text", "--no-renames", "--no-ext-diff", "--no-textconv")
    log = repository.raw("diff-tree", *options, "--", *paths, feed=pairs).decode(errors="replace")
    found = {}
    for step, patch in zip(steps, re.split(r"(?m)^[0-9a-f]{40,64}\n", log)[1:], strict=True):
        files = (each.partition("\n") for each in re.split(r"(?m)^diff --git ", patch)[1:])
        found[step] = {
            names: [(hunk_lines(*hunk[:2]), hunk_lines(*hunk[2:])) for hunk in HUNK.findall(text)]
            for names, _, text in files
        }
    return found


def _follow_files(
    owned: dict[str, list[Lines]], hunks: dict[str, list[Edit]]
) -> tuple[dict[str, list[Lines]], bool]:
    followed = {path: _follow(lines, hunks.get(path, [])) for path, lines in owned.items()}
    return {path: lines for path, (lines, _) in followed.items()}, any(each[1] for each in followed.values())


def hunk_lines(first: str, count: str) -> Lines:
    length = int(count or 1)
    start = int(first) - 1 if length else int(first)
    return start, start + length


def _follow(owned: list[Lines], hunks: list[Edit]) -> tuple[list[Lines], bool]:
    """Where the owned lines are after some hunks, and whether any was edited. An edit's lines join them."""
    edited = [new for old, new in hunks if any(_overlap(old, each) for each in owned)]

    def moved(line: int) -> int:
        before = [(old, new) for old, new in hunks if old[0] < line or old[1] <= line]
        if not before:
            return line
        old, new = before[-1]
        return new[1] + max(0, line - old[1])

    def moved_end(start: int, end: int) -> int:
        """Lines that are inserted right after the owned ones don't join them."""
        return moved(end - 1) + 1 if end > start else moved(end)

    kept = [
        (moved(start), moved_end(start, end))
        for start, end in owned
        if not any(old[0] <= start and end <= old[1] for old, _ in hunks)
    ]
    return [*kept, *edited], bool(edited)


def _overlap(one: Lines, other: Lines) -> bool:
    return one == other or (one[0] < other[1] and other[0] < one[1])
