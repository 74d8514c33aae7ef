"""Folders that are made once and kept: wheels, overlays, bases, builds, clones.

An entry is `<kind>/<key>/`, and is complete only once the marker `<kind>/<key>.json` exists. So whatever a
killed process left behind is deleted by the next. It is made in its final place, since installed files often
contain their own path. `<key>.lock` lets one caller make it while others wait, and a shared lock on
`<key>.use` keeps it from being pruned.
"""

import fcntl
import shutil
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from filelock import FileLock

from oddlane.jobs.data import Data


class Marker(Data):
    label: str
    seconds: float
    """How long it took to make."""


@dataclass(frozen=True)
class Entry:
    folder: Path

    @property
    def marker(self) -> Path:
        """Its modification time is the entry's last use."""
        return self.folder.with_suffix(".json")

    @property
    def lock(self) -> FileLock:
        return FileLock(self.folder.with_suffix(".lock"))

    @property
    def use_file(self) -> Path:
        return self.folder.with_suffix(".use")

    @property
    def complete(self) -> bool:
        return self.marker.exists() and self.folder.is_dir()


class Cache:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._held: dict[Entry, IO[bytes]] = {}
        self._guard = threading.Lock()

    def entry(self, kind: str, key: str) -> Entry:
        return Entry(self.root / kind / key)

    def get(self, kind: str, key: str, label: str, make: Callable[[Path], None]) -> Path:
        """Returns the entry's folder, calling `make` to fill it if needed. It is in use until `release`."""
        entry = self.entry(kind, key)
        self.hold(entry)
        if not entry.complete:
            with entry.lock:
                if not entry.complete:
                    _make(entry, label, make)
        entry.marker.touch()
        return entry.folder

    def hold(self, entry: Entry) -> None:
        with self._guard:
            if entry not in self._held:
                entry.folder.parent.mkdir(parents=True, exist_ok=True)
                self._held[entry] = file = entry.use_file.open("ab")
                fcntl.flock(file, fcntl.LOCK_SH)

    def release(self) -> None:
        with self._guard:
            while self._held:
                self._held.popitem()[1].close()


def _make(entry: Entry, label: str, make: Callable[[Path], None]) -> None:
    entry.marker.unlink(missing_ok=True)
    shutil.rmtree(entry.folder, ignore_errors=True)
    entry.folder.mkdir()
    started = time.monotonic()
    try:
        make(entry.folder)
        unfinished = entry.folder.with_suffix(".tmp")
        unfinished.write_text(Marker(label=label, seconds=time.monotonic() - started).model_dump_json())
        unfinished.replace(entry.marker)
    except BaseException:
        shutil.rmtree(entry.folder, ignore_errors=True)
        raise
