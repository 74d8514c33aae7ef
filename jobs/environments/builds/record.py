"""The record in a build's cache entry: its commit, its duration, and its failure if any."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from oddlane.jobs.data import Data

FILE = "record.json"


class BuildRecord(Data):
    repository: str
    commit: str
    seconds: float | None = None
    """None if nothing was compiled for this entry."""
    failure: str | None = None

    def save(self, folder: Path) -> None:
        (folder / FILE).write_text(self.model_dump_json())

    @classmethod
    def of(cls, folder: Path) -> "BuildRecord":
        return cls.model_validate_json((folder / FILE).read_bytes())


def records_in(cache_root: Path) -> Iterator[tuple[Path, BuildRecord]]:
    """Yields every finished build's folder, with its record."""
    for marker in (cache_root / "builds").glob("*.json"):
        folder = marker.with_suffix("")
        # Another process may be pruning it.
        with suppress(FileNotFoundError):
            yield folder, BuildRecord.of(folder)
