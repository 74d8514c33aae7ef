"""Measures the cache, and removes what was used longest ago. What is in use is never removed.

Entries share files by hard links, with each other and with uv's own store. So a file counts once however many
entries hold it, and its bytes are freed only when the last of them goes.
"""

import fcntl
import os
import stat
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError
from uv import find_uv_bin

from oddlane.jobs.cache import Entry, Marker
from oddlane.jobs.data import Data
from oddlane.jobs.environments.builds.record import BuildRecord
from oddlane.jobs.environments.builds.trees import remove_tree

UV_STORE = "uv"
HEADROOM = 0.8
"""A cache over its limit is cut to this share of it, so that the next call need not prune again."""
MEASURE_EVERY_SECONDS = 24 * 3600
"""Clones and ccache's store grow in place, which only a full measurement sees."""

Files = dict[int, int]
"""The bytes on disk of each file, by inode."""


@dataclass(frozen=True)
class Usage:
    """One cache entry's size and state."""

    kind: str
    label: str
    folder: Path
    files: Files
    last_used: float
    in_use: bool = False
    failed: bool = False
    """A build that failed, and is remembered."""
    unfinished: bool = False
    """Being made, or left behind by a call that was killed."""

    @property
    def bytes(self) -> int:
        return sum(self.files.values())


@dataclass(frozen=True)
class Pruned:
    removed: list[Usage]
    kept: list[Usage]
    freed_bytes: int


def contents(root: Path) -> list[Usage]:
    """Lists the entries in the order of removal: leftovers, uv's store, then the least recently used."""
    found = [_describe(entry) for entry in _entries(root)]
    if any((root / UV_STORE).glob("archive-*/*")):
        store = root / UV_STORE
        found.append(Usage(UV_STORE, "uv's downloads", store, _files(store), store.stat().st_mtime))
    # Until uv's store lets go of a wheel's files, removing the wheel frees nothing.
    return sorted(found, key=lambda usage: (not usage.unfinished, usage.kind != UV_STORE, usage.last_used))


def total_bytes(found: list[Usage]) -> int:
    return sum({inode: size for usage in found for inode, size in usage.files.items()}.values())


def prune(
    root: Path, limit: int | None, *, also: Callable[[Usage], bool] = lambda _: False, dry_run: bool = False
) -> Pruned:
    """Removes leftovers, what `also` picks, and as much more as it takes to fit within `limit` bytes."""
    found = contents(root)
    holders = Counter(inode for usage in found for inode in usage.files)
    before = left = total_bytes(found)
    removed, staying = [], []
    for usage in sorted(found, key=lambda usage: not also(usage)):
        wanted = usage.unfinished or also(usage) or (limit is not None and left > limit)
        if wanted and not usage.in_use and (dry_run or _remove(usage)):
            holders.subtract(usage.files.keys())
            left -= sum(size for inode, size in usage.files.items() if not holders[inode])
            removed.append(usage)
        else:
            staying.append(usage)
    return Pruned(removed, staying, before - left)


class _Measurement(Data):
    """The last measurement, and what has been added since. It spares most calls a walk over every file."""

    measured_at: float = 0.0
    bytes: int = 0
    counted: frozenset[str] = frozenset()


def keep_within(root: Path, limit: int) -> None:
    """Prunes if the cache is over its limit. Call it after adding entries and releasing them."""
    if not root.is_dir():
        return
    file = root / "ledger.json"
    try:
        last = _Measurement.model_validate_json(file.read_bytes())
    except (FileNotFoundError, ValidationError):
        last = _Measurement()
    entries = {str(entry.folder.relative_to(root)): entry for entry in _entries(root) if entry.complete}
    measured_at, size = last.measured_at, last.bytes
    stale = time.time() - measured_at > MEASURE_EVERY_SECONDS
    if not stale:
        size += sum(sum(_files(entries[name].folder).values()) for name in entries.keys() - last.counted)
    if stale or size > limit:
        measured_at, size = time.time(), total_bytes(contents(root))
    if size > limit:
        size = total_bytes(prune(root, int(limit * HEADROOM)).kept)
    counted = frozenset(name for name, entry in entries.items() if entry.complete)
    # A damaged or lost file only costs a measurement, so failing to write it must not fail the command.
    with suppress(OSError):
        file.write_text(_Measurement(measured_at=measured_at, bytes=size, counted=counted).model_dump_json())


def _entries(root: Path) -> list[Entry]:
    # The empty lock files of a removed entry stay, since another process may be waiting on one.
    entries = (Entry(use_file.with_suffix("")) for use_file in root.glob("*/*.use"))
    return [entry for entry in entries if entry.folder.exists() or _log(entry).exists()]


def _log(entry: Entry) -> Path:
    return entry.folder.with_suffix(".log")


def _describe(entry: Entry) -> Usage:
    kind, files = entry.folder.parent.name, _files(entry.folder) | _files(_log(entry))
    with _claimed(entry) as free:
        try:
            label = Marker.model_validate_json(entry.marker.read_bytes()).label
            failed = kind == "builds" and BuildRecord.of(entry.folder).failure is not None
            return Usage(kind, label, entry.folder, files, entry.marker.stat().st_mtime, not free, failed)
        except (FileNotFoundError, ValidationError):
            last_used = entry.use_file.stat().st_mtime
            return Usage(kind, entry.folder.name, entry.folder, files, last_used, not free, unfinished=True)


def _files(path: Path) -> Files:
    files: Files = {}
    pending = [str(path)]
    while pending:
        # Files come and go while other calls work.
        with suppress(OSError):
            status = os.lstat(name := pending.pop())
            files[status.st_ino] = status.st_blocks * 512
            if stat.S_ISDIR(status.st_mode):
                with os.scandir(name) as inside:
                    pending += [each.path for each in inside]
    return files


@contextmanager
def _claimed(entry: Entry) -> Iterator[bool]:
    """Yields whether nobody uses the entry. If so, it stays locked until the block ends."""
    with entry.use_file.open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            free = True
        except BlockingIOError:
            free = False
        yield free


def _remove(usage: Usage) -> bool:
    if usage.kind == UV_STORE:
        # uv has its own lock, which it holds while it installs.
        command = [find_uv_bin(), "cache", "clean", "--no-config", "--cache-dir", str(usage.folder)]
        variables = os.environ | {"UV_LOCK_TIMEOUT": "1"}
        return subprocess.run(command, env=variables, capture_output=True).returncode == 0
    entry = Entry(usage.folder)
    with _claimed(entry) as free:
        if free:
            # The marker goes first, so that a kill leaves nothing that passes for complete.
            entry.marker.unlink(missing_ok=True)
            _log(entry).unlink(missing_ok=True)
            remove_tree(entry.folder)
    return free
