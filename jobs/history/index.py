"""Lists what package indexes offer: releases as the user's own pip sees them, and a feed's wheels."""

import functools
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from packaging import tags
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from oddlane.jobs.data import digest
from oddlane.jobs.errors import UnableError
from oddlane.jobs.history import downloads
from oddlane.jobs.history.clones import without_credentials

FRESH_SECONDS = 600

Value = TypeVar("Value")


class Index:
    """Caches each listing on disk, so that cached wheels can be searched with no network."""

    def __init__(self, cache_root: Path, python_version: str | None = None) -> None:
        self._folder = cache_root / "listings"
        self.python_version = python_version or f"{sys.version_info.major}.{sys.version_info.minor}"
        self.outages: dict[str | None, str] = {}
        """The error of each index whose last request failed, even if a cached listing was used instead."""

    def versions(self, package: str, url: str | None, *, refresh: bool = False) -> list[Version]:
        """Lists the versions that have a wheel for this Python, oldest first."""
        try:
            listed = self._listing(url, (package,), lambda: self._list_with_pip(package, url), refresh)
        except UnableError:
            # pip can't tell an index that is down from a package that has had no release yet.
            del self.outages[url]
            raise
        return sorted(map(Version, listed))

    def wheels(self, package: str, url: str) -> dict[Version, str]:
        """Maps a feed's versions for this Python and machine to URLs. A feed that is down is tried once."""

        def fetch() -> dict[str, str]:
            if url in self.outages:
                raise UnableError(self.outages[url])
            return self._list_feed(package, url)

        listed = self._listing(url, (package, "wheels"), fetch, refresh=True)
        return {
            Version(version): downloads.with_credentials_of(url, link) for version, link in listed.items()
        }

    def cached(self, key: str, fetch: Callable[[], Value], lifetime: Callable[[Value], float]) -> Value:
        """Returns the value cached under `key`. Once it is `lifetime` seconds old, `fetch` gets a new one."""
        path = self._folder / f"{key}.json"
        if path.exists():
            value: Value = json.loads(path.read_text())
            if abs(time.time() - path.stat().st_mtime) < lifetime(value):
                return value
        value = fetch()
        self._folder.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(f".{time.monotonic_ns()}")
        unfinished.write_text(json.dumps(value))
        unfinished.replace(path)
        return value

    def _listing(
        self, url: str | None, names: tuple[str, ...], fetch: Callable[[], Value], refresh: bool
    ) -> Value:
        key = digest(*names, url or "", self.python_version)
        try:
            value = self.cached(key, fetch, lambda _: 0 if refresh else FRESH_SECONDS)
        except UnableError as error:
            self.outages[url] = str(error)
            if not (path := self._folder / f"{key}.json").exists():
                raise
            value = json.loads(path.read_text())
        else:
            self.outages.pop(url, None)
        return value

    def _list_with_pip(self, package: str, url: str | None) -> list[str]:
        options = ["--json", "--pre", "--only-binary=:all:", f"--python-version={self.python_version}"]
        options += ["--retries=1", "--no-input", "--no-cache-dir", "--disable-pip-version-check"]
        options += [f"--index-url={url}"] if url else []
        command = [sys.executable, "-m", "pip", "index", "versions", *options, "--", package]
        # Use only the named index. pip reads a space as an empty list, but an empty string as unset.
        alone = dict.fromkeys(("PIP_FIND_LINKS", "PIP_EXTRA_INDEX_URL"), " ") if url else {}
        ended = subprocess.run(command, capture_output=True, text=True, env=os.environ | alone)
        if ended.returncode:
            where = without_credentials(url) if url else "The package index"
            raise UnableError(
                f"{where} can't be reached, or has no wheel of {package} for Python {self.python_version}."
            )
        versions: list[str] = json.loads(ended.stdout)["versions"]
        return versions

    def _list_feed(self, package: str, url: str) -> dict[str, str]:
        found = {}
        for link in downloads.links(f"{url.rstrip('/')}/{canonicalize_name(package)}/"):
            if version := self.version_of(package, downloads.file_name(link)):
                found[str(version)] = link
        if not found:
            where = without_credentials(url)
            raise UnableError(f"{where} has no wheel of {package} for Python {self.python_version}.")
        return found

    def version_of(self, package: str | None, file_name: str) -> Version | None:
        """Returns a wheel's version. None if it is of another package, or can't be installed here."""
        try:
            name, version, _, its_tags = parse_wheel_filename(file_name)
        except (InvalidWheelFilename, InvalidVersion):
            return None
        wanted = package is None or name == canonicalize_name(package)
        return version if wanted and its_tags & _tags(self.python_version) else None


@functools.cache
def _tags(python_version: str) -> frozenset[tags.Tag]:
    major, minor = map(int, python_version.split("."))
    name = f"cp{major}{minor}"
    return frozenset(
        [*tags.cpython_tags((major, minor), [name]), *tags.compatible_tags((major, minor), name)]
    )
