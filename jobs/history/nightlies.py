"""A nightly feed's wheels, and the commits behind them.

A wheel is named by date (2.9.0.dev20250701), by commit (3.8.0+gitf6ef5434), or by both.
"""

import math
import re
import zipfile
from datetime import date
from pathlib import Path

from packaging.version import Version

from oddlane.jobs.data import digest
from oddlane.jobs.errors import UnableError
from oddlane.jobs.history import downloads
from oddlane.jobs.history.index import Index
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.projects import Project

# Triton writes git1234abcd, setuptools-scm g1234abcd, and some only the digits.
COMMIT_IN_A_VERSION = r"\+(?:\w+\.)*?(?:git\.?|g|(?!d?[0-9]+\b))([0-9a-f]{7,64})\b"
BACK_END = re.compile(r"cpu|cu[0-9]+|rocm[0-9.]+|xpu")
VERSION_FILE_BYTES = 64 * 1024


def date_of(version: str) -> str | None:
    try:
        return date.fromisoformat(str(Version(version).dev)[:8]).isoformat()
    except ValueError:
        return None


def commit_in(version: str) -> str | None:
    """Extracts the commit id, perhaps short, from a version. For `wheel_url`, the version is the id."""
    found = re.fullmatch(r"([0-9a-f]{40,64})", version) or re.search(COMMIT_IN_A_VERSION, version.lower())
    return found[1] if found else None


def feed_wheels(index: Index, project: Project) -> dict[str, str]:
    """Maps versions to URLs, oldest first. A label such as +cpu is dropped, so feeds agree on names."""
    if project.package is None or project.nightly_index is None:
        return {}
    offered = index.wheels(project.package, project.nightly_index)
    return {
        version.public if BACK_END.fullmatch(version.local or "") else str(version): offered[version]
        for version in sorted(offered, key=lambda each: (date_of(str(each)) or "", each))
        if commit_in(str(version)) or date_of(str(version))
    }


def commit_inside(index: Index, project: Project, url: str) -> str | None:
    """Reads the commit from a remote wheel's version.py. It is cached, since a wheel never changes."""

    def read() -> str | None:
        try:
            with (
                downloads.random_access(url) as file,
                zipfile.ZipFile(file) as wheel,
                wheel.open(f"{project.module or project.package}/version.py") as member,
            ):
                return _git_version(member.read(VERSION_FILE_BYTES))
        except KeyError:
            return None
        except zipfile.BadZipFile:
            raise UnableError(f"{downloads.file_name(url)} is not a wheel.") from None

    return index.cached(digest("commit", url), read, lambda _: math.inf)


def built_from(layer: Path, project: Project, version: str) -> str | None:
    """Returns an installed wheel's commit: from its version for Triton, from version.py for PyTorch."""
    file = layer / (project.module or project.package or "") / "version.py"
    return commit_in(version) or (_git_version(file.read_bytes()) if file.is_file() else None)


def source_of(repository: Repository, commit: str) -> str:
    return source_named_by(repository.commit(commit).subject) or commit


def source_named_by(subject: str) -> str | None:
    """Extracts the source commit from the subject of one of PyTorch's "nightly release" commits."""
    found = re.search(r"nightly release \(([0-9a-f]{40})\)", subject)
    return found[1] if found else None


def _git_version(text: bytes) -> str | None:
    found = re.search(rb"git_version\b.*?['\"]([0-9a-f]{40})", text)
    return found[1].decode() if found else None
