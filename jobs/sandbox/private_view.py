"""A copy-on-write view of some folders: a program reads the real files, and what it writes is its own."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

SYSTEM_TEMPORARY = "/tmp"

Mount = tuple[str, str | None]
"""A folder, and where its changes go. With None it is the real folder, inside one that is covered."""


@dataclass(frozen=True)
class PrivateView:
    covered: frozenset[Path]
    real: frozenset[Path]
    """Paths that are not copied on write, even inside a covered folder."""
    changes: Path

    def mounts(self) -> list[Mount]:
        """Lists the mounts for `enter_view`, outermost first. Each call starts with no changes."""
        is_covered = dict.fromkeys([*self.real, *self._of_other_programs()], False)
        is_covered |= dict.fromkeys(self.covered, True)
        mounts: list[Mount] = []
        for path, covered in sorted(is_covered.items()):
            around = next((is_covered[parent] for parent in path.parents if parent in is_covered), False)
            if covered != around:
                mounts.append((str(path), tempfile.mkdtemp(dir=self.changes) if covered else None))
        return mounts

    def _of_other_programs(self) -> Iterator[Path]:
        for folder in self.covered & shared_folders():
            yield from (Path(entry) for entry in os.scandir(folder) if belongs_to_another_program(entry))


def shared_folders() -> set[Path]:
    """The temporary folders, which all of the user's programs share."""
    names = (SYSTEM_TEMPORARY, tempfile.gettempdir(), os.environ.get("XDG_RUNTIME_DIR"))
    return {Path(name).resolve() for name in names if name}


def belongs_to_another_program(entry: os.DirEntry[str]) -> bool:
    """Whether an entry of a shared folder is a socket, or a private folder such as `mktemp -d` makes."""
    with suppress(FileNotFoundError):
        found = entry.stat(follow_symlinks=False)
        is_private = found.st_mode == stat.S_IFDIR | stat.S_IRWXU and found.st_uid == os.getuid()
        return is_private or stat.S_ISSOCK(found.st_mode)
    return False
