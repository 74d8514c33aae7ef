"""Applies or undoes a commit's diff on other files, and finds the later commits that edit its lines."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path, PurePosixPath

from oddlane.jobs.errors import UnusableRevisionError
from oddlane.jobs.history.git import git
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.model import Diff

ABSENT, LINK, EXECUTABLE, SUBMODULE = "000000", "120000", "100755", "160000"
HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)

Lines = tuple[int, int]
"""Half open, and counted from 0. An empty one is the gap that a deletion leaves."""


@dataclass(frozen=True)
class ChangedFile:
    path: PurePosixPath
    old_mode: str
    new_mode: str
    old_id: str
    new_id: str


def changed_files(repository: Repository, diff: Diff, pathspecs: Sequence[str] = ()) -> list[ChangedFile]:
    listing = repository.raw("diff-tree", "-r", "-z", "--no-renames", diff.start, diff.end, "--", *pathspecs)
    fields = os.fsdecode(listing).split("\0")
    rows = zip(fields[:-1:2], fields[1::2], strict=True)
    return [ChangedFile(PurePosixPath(path), *row.lstrip(":").split()[:4]) for row, path in rows]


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


def later_edits(repository: Repository, chain: Sequence[str], pathspecs: Sequence[str] = ()) -> list[Diff]:
    """The steps along a chain of commits that edit the lines which its first step changed."""
    owned: dict[str, list[Lines]] = {}
    edits = []
    paths = [f":(literal){path}" for path in repository.changed_paths(chain[0], chain[1], pathspecs)]
    for commit, files in _hunks(repository, chain, paths) if paths else ():
        first = commit == chain[1]
        touched = False
        for path, hunks in files.items():
            owned[path], overlaps = _follow(owned.get(path, []), hunks, own_all=first)
            touched |= overlaps
        if touched and not first:
            edits.append(Diff(start=chain[chain.index(commit) - 1], end=commit))
    return edits


def _hunks(
    repository: Repository, chain: Sequence[str], paths: Sequence[str]
) -> Iterator[tuple[str, dict[str, list[tuple[Lines, Lines]]]]]:
    """For each commit that changes one of the paths: the old and new lines of each hunk, by file."""
    pairs = "".join(f"{after} {before}\n" for before, after in pairwise(chain)).encode()
    options = ("--stdin", "-p", "-U0", "--text", "--no-renames", "--no-ext-diff", "--no-textconv")
    log = repository.raw("diff-tree", *options, "--", *paths, feed=pairs).decode(errors="replace")
    parts = re.split(r"(?m)^([0-9a-f]{40,64})\n", log)
    for commit, patch in zip(parts[1::2], parts[2::2], strict=True):
        files = (each.partition("\n") for each in re.split(r"(?m)^diff --git ", patch)[1:])
        yield (
            commit,
            {
                names: [(_lines(*hunk[:2]), _lines(*hunk[2:])) for hunk in HUNK.findall(text)]
                for names, _, text in files
            },
        )


def _lines(first: str, count: str) -> Lines:
    length = int(count or 1)
    start = int(first) - 1 if length else int(first)
    return start, start + length


def _follow(
    owned: list[Lines], hunks: list[tuple[Lines, Lines]], *, own_all: bool
) -> tuple[list[Lines], bool]:
    """Where the owned lines are after some hunks, and whether any was edited. An edit's lines join them."""
    edited = [new for old, new in hunks if own_all or any(_overlap(old, each) for each in owned)]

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
