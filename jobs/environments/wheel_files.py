"""Downloads the wheel that `wheel_url` names, which may be inside a zip or tar archive."""

import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from oddlane.jobs.errors import UnusableRevisionError
from oddlane.jobs.history import downloads
from oddlane.jobs.history.index import Index
from oddlane.jobs.model import Wheel


@contextmanager
def requirement_for(wheel: Wheel, index: Index) -> Iterator[str]:
    """Yields the requirement to install: a name and a version, or a temporary file."""
    if wheel.url is None:
        yield f"{wheel.project.package}=={wheel.version}"
        return
    with tempfile.TemporaryDirectory(prefix="oddlane-") as folder, tempfile.TemporaryFile() as file:
        try:
            downloads.download(wheel.url, file)
        except downloads.MissingFileError as error:
            raise UnusableRevisionError(str(error)) from None
        with ExitStack() as stack:
            for name, opened in _wheels_in(file, stack).items():
                if index.version_of(wheel.project.package, name) and (source := opened()):
                    with Path(folder, name).open("wb") as copy:
                        shutil.copyfileobj(source, copy)
                    yield str(Path(folder, name))
                    return
    name = downloads.file_name(wheel.url)
    raise UnusableRevisionError(
        f"{name} holds no wheel of {wheel.project} for Python {index.python_version}."
    )


def _wheels_in(file: IO[bytes], stack: ExitStack) -> dict[str, Callable[[], IO[bytes] | None]]:
    """Maps an archive's file names to openers. A wheel yields just itself, under its proper name."""
    if zipfile.is_zipfile(file):
        archive = stack.enter_context(zipfile.ZipFile(file))
        if name := _proper_name(archive):
            file.seek(0)
            return {name: lambda: file}
        return {Path(member).name: partial(archive.open, member) for member in archive.namelist()}
    file.seek(0)
    try:
        tar = stack.enter_context(tarfile.open(fileobj=file))  # noqa: SIM115
        return {Path(member.name).name: partial(tar.extractfile, member) for member in tar if member.isfile()}
    except (tarfile.TarError, EOFError):
        return {}


def _proper_name(archive: zipfile.ZipFile) -> str | None:
    """Gives a wheel's file name from its metadata. Installers need the version, which a URL may lack."""
    for member in archive.namelist():
        if member.endswith(".dist-info/WHEEL") and member.count("/") == 1:
            rows = archive.read(member).decode(errors="replace").splitlines()
            tags = [row.removeprefix("Tag:").strip().split("-") for row in rows if row.startswith("Tag:")]
            joined = "-".join(".".join(dict.fromkeys(parts)) for parts in zip(*tags, strict=False))
            return Path(f"{member.removesuffix('.dist-info/WHEEL')}-{joined}.whl").name
    return None
