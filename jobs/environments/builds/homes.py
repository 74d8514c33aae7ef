"""The home folders of trusted builds in the sandbox, kept because builds cache their downloads there."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from oddlane.jobs.cache import Cache, Entry
from oddlane.jobs.environments.builds.steps import BrokenCommitError
from oddlane.jobs.environments.builds.trees import remove_tree
from oddlane.jobs.errors import UnusableRevisionError


@contextmanager
def kept_home(cache: Cache, key: str, label: str) -> Iterator[Path]:
    """Yields a home for one build at a time. After an interrupted build, the next one finds it empty.

    Half a download would otherwise fail later builds, and their commits would be remembered as broken.
    """
    with ExitStack() as stack:
        entry = _first_free(cache, key, stack)
        if not entry.complete:
            remove_tree(entry.folder)
        folder = cache.get("homes", entry.folder.name, label, lambda _: None)
        # Without its marker the entry is unfinished, even if this process is killed.
        set_aside = entry.marker.replace(entry.folder.with_suffix(".tmp"))
        try:
            yield folder
        except (BrokenCommitError, UnusableRevisionError):  # Neither stops a step halfway.
            set_aside.replace(entry.marker)
            raise
        set_aside.replace(entry.marker)


def _first_free(cache: Cache, key: str, stack: ExitStack) -> Entry:
    """Locks the first unused home. Builds can't share one, as one may delete the other's toolchain."""
    numbers = count()
    while True:
        entry = cache.entry("homes", f"{key}-{next(numbers)}")
        cache.hold(entry)
        with suppress(Timeout):
            stack.enter_context(FileLock(entry.folder.with_suffix(".busy"), blocking=False))
            return entry
