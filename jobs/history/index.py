"""What package indexes offer: releases as the user's own pip sees them, and a feed's wheels."""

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

Answer = TypeVar("Answer")


class Index:
    """Keeps the last answer, so that cached wheels can be searched with no network."""

    def __init__(self, cache_root: Path, python_version: str | None = None) -> None:
        self._folder = cache_root / "listings"
        self.python_version = python_version or f"{sys.version_info.major}.{sys.version_info.minor}"
        self.outages: dict[str | None, str] = {}
        """Why each index gave no answer when it was last asked, even if a kept listing stood in."""

    def versions(self, package: str, url: str | None, *, refresh: bool = False) -> list[Version]:
        """Those with a wheel for this Python, oldest first."""
        try:
            listed = self._listing(url, (package,), lambda: self._ask_pip(package, url), refresh)
        except UnableError:
            # pip can't tell an index that is down from a package that has had no release yet.
            del self.outages[url]
            raise
        return sorted(map(Version, listed))

    def wheels(self, package: str, url: str) -> dict[Version, str]:
        """Where a feed has each version for this Python and machine. A dead feed is waited for only once."""

        def ask() -> dict[str, str]:
            if url in self.outages:
                raise UnableError(self.outages[url])
            return self._ask_feed(package, url)

        listed = self._listing(url, (package, "wheels"), ask, refresh=True)
        return {
            Version(version): downloads.with_credentials_of(url, link) for version, link in listed.items()
        }

    def kept(self, key: str, ask: Callable[[], Answer], lifetime: Callable[[Answer], float]) -> Answer:
        """The last answer to a question, until it is `lifetime` seconds old."""
        path = self._folder / f"{key}.json"
        if path.exists():
            answer: Answer = json.loads(path.read_text())
            if abs(time.time() - path.stat().st_mtime) < lifetime(answer):
                return answer
        answer = ask()
        self._folder.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(f".{time.monotonic_ns()}")
        unfinished.write_text(json.dumps(answer))
        unfinished.replace(path)
        return answer

    def _listing(
        self, url: str | None, names: tuple[str, ...], ask: Callable[[], Answer], refresh: bool
    ) -> Answer:
        key = digest(*names, url or "", self.python_version)
        try:
            answer = self.kept(key, ask, lambda _: 0 if refresh else FRESH_SECONDS)
        except UnableError as error:
            self.outages[url] = str(error)
            if not (path := self._folder / f"{key}.json").exists():
                raise
            answer = json.loads(path.read_text())
        else:
            self.outages.pop(url, None)
        return answer

    def _ask_pip(self, package: str, url: str | None) -> list[str]:
        options = ["--json", "--pre", "--only-binary=:all:", f"--python-version={self.python_version}"]
        options += ["--retries=1", "--no-input", "--no-cache-dir", "--disable-pip-version-check"]
        options += [f"--index-url={url}"] if url else []
        command = [sys.executable, "-m", "pip", "index", "versions", *options, "--", package]
        # A named index answers alone. pip takes a space for an empty list, and nothing for no setting.
        alone = dict.fromkeys(("PIP_FIND_LINKS", "PIP_EXTRA_INDEX_URL"), " ") if url else {}
        ended = subprocess.run(command, capture_output=True, text=True, env=os.environ | alone)
        if ended.returncode:
            where = without_credentials(url) if url else "The package index"
            raise UnableError(
                f"{where} can't be reached, or has no wheel of {package} for Python {self.python_version}."
            )
        versions: list[str] = json.loads(ended.stdout)["versions"]
        return versions

    def _ask_feed(self, package: str, url: str) -> dict[str, str]:
        found = {}
        for link in downloads.links(f"{url.rstrip('/')}/{canonicalize_name(package)}/"):
            if version := self.version_of(package, downloads.file_name(link)):
                found[str(version)] = link
        if not found:
            where = without_credentials(url)
            raise UnableError(f"{where} has no wheel of {package} for Python {self.python_version}.")
        return found

    def version_of(self, package: str | None, file_name: str) -> Version | None:
        """None unless the file is a wheel of the package that this Python and machine can install."""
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
