"""Stores builds for other machines, as archives in a folder or a bucket, named by their content's hash."""

import hashlib
import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import fsspec

from oddlane.jobs.errors import UnableError, UnusableRevisionError, UsageError

if sys.version_info >= (3, 12):
    import tarfile
else:  # Debian 12's Python 3.11 has no extraction filters.
    from backports import tarfile


class Artefacts:
    def __init__(self, url: str, scratch: Path) -> None:
        """`url` is a folder, or anything that fsspec opens, such as s3://bucket/prefix."""
        try:
            self._files, self._root = fsspec.url_to_fs(url)
        except (ImportError, ValueError) as error:
            raise UsageError(f"The artefact store can't be opened: {error}") from None
        self._scratch = scratch
        scratch.mkdir(parents=True, exist_ok=True)

    def has(self, name: str) -> bool:
        self._files.invalidate_cache()
        return bool(self._files.exists(self._path(name)))

    def put(self, folder: Path) -> str:
        with tempfile.NamedTemporaryFile(dir=self._scratch) as archive:
            with tarfile.open(archive.name, "w:gz", compresslevel=1) as tar:
                tar.add(folder, arcname=".", filter=lambda member: None if member.isdev() else member)
            name = _hash(Path(archive.name))
            # Under another name first, so that a reader never finds half of it.
            partial = f"{self._path(name)}.{secrets.token_hex(4)}"
            self._files.makedirs(self._root, exist_ok=True)
            self._files.put_file(archive.name, partial)
            self._files.mv(partial, self._path(name))
        return name

    @contextmanager
    def unpacked(self, name: str) -> Iterator[Path]:
        """Unpacks a build into a temporary folder. Nothing is written outside it."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            self._unpack(name, folder)
            yield Path(folder)

    def _unpack(self, name: str, folder: str) -> None:
        if not self.has(name):
            raise UnableError(
                f"The build {name[:12]} is not in the artefact store. "
                "Every runner needs the same `artefacts` in its [runner] table."
            )
        with tempfile.NamedTemporaryFile(dir=self._scratch) as archive:
            self._files.get_file(self._path(name), archive.name)
            if _hash(Path(archive.name)) != name:
                self._files.rm_file(self._path(name))
                raise UnableError(f"The build {name[:12]} was damaged in the artefact store, and is removed.")
            try:
                with tarfile.open(archive.name) as tar:
                    tar.extractall(folder, filter=_harmless)
            except tarfile.FilterError as error:
                raise UnusableRevisionError(
                    f"Its build can't be moved to another machine: {error}."
                ) from None

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}.tar.gz"


def _harmless(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo | None:
    """Filters an archive's member. A link to a system file is kept, but writing through it is refused."""
    if member.issym():
        checked = tarfile.data_filter(member.replace(linkname=".", deep=False), folder)
        return checked.replace(linkname=member.linkname, deep=False)
    return tarfile.data_filter(member, folder)


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
