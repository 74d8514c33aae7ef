"""Measures what a running program has written, for the limit on disk."""

import os
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain
from pathlib import Path

import psutil

LEAST_BYTES_A_FILE = 4096
"""Empty files count too, since a disk can run out of inodes."""
PAUSE_FACTOR = 20
LONGEST_PAUSE_SECONDS = 5.0


class DiskLimit:
    def __init__(self, folders: Sequence[Path], limit_bytes: int) -> None:
        self._folders = folders
        self._limit_bytes = limit_bytes
        self._next_measurement = 0.0

    def is_exceeded_by(self, tree: Sequence[psutil.Process]) -> bool:
        """Whether the folders hold more than the limit. The slower a measurement, the rarer it is made."""
        started = time.monotonic()
        if started < self._next_measurement:
            return False
        try:
            files = chain(_files_under(self._folders), _deleted_files(tree, self._folders))
            return any(total > self._limit_bytes for total in accumulate(_sizes(files)))
        except OSError:
            return True  # A folder that can't be read could hold any amount.
        finally:
            now = time.monotonic()
            self._next_measurement = now + min((now - started) * PAUSE_FACTOR, LONGEST_PAUSE_SECONDS)


def _sizes(files: Iterator[os.stat_result]) -> Iterator[int]:
    seen = set()
    for file in files:
        if (key := (file.st_dev, file.st_ino)) not in seen:
            seen.add(key)
            yield max(file.st_blocks * 512, LEAST_BYTES_A_FILE)


def _files_under(folders: Sequence[Path]) -> Iterator[os.stat_result]:
    pending = [folder.resolve() for folder in folders]
    while pending:
        # Files come and go while the program runs.
        with suppress(FileNotFoundError, NotADirectoryError):
            yield (file := os.lstat(path := pending.pop()))
            if stat.S_ISDIR(file.st_mode):
                pending += path.iterdir()


def _deleted_files(tree: Sequence[psutil.Process], folders: Sequence[Path]) -> Iterator[os.stat_result]:
    """Yields the open files with no name, such as Python's `TemporaryFile`, which take room too."""
    disks = {folder.stat().st_dev for folder in folders if folder.exists()}
    for process in tree:
        with suppress(OSError):
            for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
                with suppress(OSError):
                    file = descriptor.stat()
                    if not file.st_nlink and file.st_dev in disks:
                        yield file
