"""Detects that a run read a file which an earlier run wrote, in folders that no private view covers."""

import ctypes
import os
import struct
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from oddlane.jobs.errors import UnableError
from oddlane.jobs.sandbox.private_view import belongs_to_another_program, shared_folders

MOST_ENTRIES = 3000
"""The most entries scanned in a folder after a run, breadth first. Changed subfolders are always scanned."""
IGNORED = {"__pycache__", ".git", ".nv", ".vscode-server", ".cursor-server"}
"""Caches that validate their own files, and folders that an editor writes to all the time."""
KERNEL_FILE_SYSTEMS = {"proc", "sysfs", "devtmpfs", "devpts", "cgroup", "cgroup2", "debugfs", "tracefs"}
"""A chroot in a watched folder may have these mounted. Their files always look new."""
IN_ACCESS, IN_MODIFY, IN_ONESHOT = 0x1, 0x2, 0x80000000
EVENT = struct.Struct("iIII")
LIBC = ctypes.CDLL(None)


class Leftovers:
    def __init__(self, own: Path) -> None:
        """`own` is oddlane's cache, which changes during a search."""
        self._own = own
        self._written: frozenset[Path] = frozenset()

    @contextmanager
    def watching(self, folders: Collection[Path], started_ns: int) -> Iterator[None]:
        """Watches one run. Raises UnableError if it read an earlier run's file without rewriting it first."""
        if not folders:
            yield
            return
        if (inotify := LIBC.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)) < 0:
            raise UnableError("Can't watch the test's files: raise the limit fs.inotify.max_user_instances.")
        with os.fdopen(inotify, "rb", buffering=0) as events:
            first_use = IN_ACCESS | IN_MODIFY | IN_ONESHOT
            watched = {
                LIBC.inotify_add_watch(inotify, bytes(path), first_use): path for path in self._written
            }
            yield
            happened = events.read() or b""
        for watch, kind, *_ in EVENT.iter_unpack(happened):
            if kind & IN_ACCESS and not _is_open(watched[watch]):
                raise UnableError(
                    f"The test read {watched[watch]}, which an earlier run wrote, and runs can't have "
                    "private copies of that folder on this machine. Delete the file, and make the test "
                    "start afresh."
                )
        changed = {path for folder in folders for path in self._changed(folder, started_ns)}
        self._written |= changed

    def _changed(self, top: Path, since_ns: int) -> Iterator[Path]:
        pending, seen, shared = deque([(top, True)]), 0, shared_folders()
        mounts = psutil.disk_partitions(all=True)
        skipped = {
            self._own,
            *(Path(each.mountpoint) for each in mounts if each.fstype in KERNEL_FILE_SYSTEMS),
        }
        while pending:
            folder, is_new = pending.popleft()
            if folder in skipped or (seen > MOST_ENTRIES and not is_new):
                continue
            with suppress(OSError):
                for entry in os.scandir(folder):
                    seen += 1
                    if entry.name in IGNORED or (folder in shared and belongs_to_another_program(entry)):
                        continue
                    is_new = entry.stat(follow_symlinks=False).st_mtime_ns > since_ns
                    if entry.is_dir(follow_symlinks=False):
                        pending.append((Path(entry), is_new))
                    elif is_new and entry.is_file():
                        yield Path(entry)


def _is_open(path: Path) -> bool:
    """Whether another program has the file open. The run's own processes have ended by now."""
    processes = psutil.process_iter(["open_files"])
    return any(file.path == str(path) for process in processes for file in process.info["open_files"] or ())
