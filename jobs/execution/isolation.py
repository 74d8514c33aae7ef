"""Keeps one run's files from the next: by a private view where Linux allows one, and else by watching."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import platformdirs
import psutil

from oddlane.jobs.environments.builds.trees import remove_tree
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.sandbox.leftovers import Leftovers
from oddlane.jobs.sandbox.private_view import PrivateView, shared_folders
from oddlane.jobs.sandbox.process import Launch, Launcher


class Isolation:
    def __init__(self, launcher: Launcher, cache: Path, scratch: Path) -> None:
        self._launcher = launcher
        self._scratch = scratch.resolve()
        self._leftovers = Leftovers(cache.resolve())

    @cached_property
    def has_views(self) -> bool:
        """Whether private views work. Containers and some distributions forbid them. The sandbox has none."""
        if self._launcher.confined:
            return False
        with self._view(_coverable(_existing([Path.cwd(), *_users_folders()]))) as view:
            return self._launcher.run(Launch(["/bin/sh", "-c", ":"], Path("/"), view=view)).status == 0

    @contextmanager
    def of_one_run(self, environment: Environment, *folders: Path) -> Iterator[PrivateView | None]:
        """Covers the given folders, the revision's files, and the user's home, temporary and XDG folders."""
        if self._launcher.confined:  # There the revision is read-only, and the rest starts empty.
            yield None
            return
        prefix = [Path(name) for name in [environment.variables.get("ODDLANE_PREFIX")] if name]
        wanted = _existing([*folders, *environment.python_path, *prefix, *_users_folders()])
        if checkout := environment.checkout:  # It is put back after each run.
            wanted = {folder for folder in wanted if not folder.is_relative_to(checkout.resolve())}
        covered = _coverable(wanted) if self.has_views else set()
        # A file's times come from a coarser clock than `time` reads, so the start is a file's time too.
        with (
            self._view(covered) as view,
            self._leftovers.watching(wanted - covered, view.changes.stat().st_ctime_ns),
        ):
            yield view if covered else None

    @contextmanager
    def _view(self, covered: set[Path]) -> Iterator[PrivateView]:
        changes = Path(tempfile.mkdtemp(dir=self._scratch))
        try:
            yield PrivateView(frozenset(covered), frozenset([self._scratch]), changes)
        finally:
            remove_tree(changes)


def _users_folders() -> list[Path]:
    xdg = platformdirs.PlatformDirs()
    kept = [xdg.user_cache_path, xdg.user_config_path, xdg.user_data_path, xdg.user_state_path]
    for folder in kept:
        if not folder.is_relative_to(Path.home()):  # Else the first run would make it, outside any view.
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
    return [Path.home(), *kept, *shared_folders()]


def _existing(folders: Iterable[Path]) -> set[Path]:
    return {folder.resolve() for folder in folders if os.access(f"{folder}/", os.R_OK | os.X_OK)}


def _coverable(folders: set[Path]) -> set[Path]:
    """Leaves out the folders with a mount inside, which an overlay would hide."""
    points = [Path(each.mountpoint) for each in psutil.disk_partitions(all=True)]
    return folders - {parent for point in points for parent in point.parents}
