"""Chooses the feed for a GPU. PyTorch's has a folder for each CUDA version, and retires them unannounced."""

import ctypes
import re

from jobs.errors import UnableError
from jobs.history.clones import without_credentials
from jobs.history.index import Index
from jobs.history.nightlies import date_of
from jobs.projects import Project

PLACEHOLDER = "{cuda}"


def driver_cuda() -> str | None:
    """The newest CUDA that this machine's driver supports. Asking starts no CUDA context."""
    version = ctypes.c_int()
    try:
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except OSError:
        return None
    return f"{version.value // 1000}.{version.value % 1000 // 10}" if version.value else None


def on_a_gpu(index: Index, project: Project, driver: str | None) -> Project:
    """The project with its CUDA feed as `nightly_index`. `driver` is the newest CUDA that the GPU can run."""
    feed = project.cuda_nightly_index
    if feed is None or project.package is None:
        return project
    if PLACEHOLDER in feed:
        feed = feed.replace(
            PLACEHOLDER, _folder(index, project.package, feed.partition(PLACEHOLDER)[0], driver)
        )
    return project.model_copy(update={"nightly_index": feed, "cuda_nightly_index": None})


def _folder(index: Index, package: str, parent: str, driver: str | None) -> str:
    """Of the folders that the driver can run, the one with the latest wheel. The parent lists them all."""
    limit = tuple(map(int, driver.split("."))) if driver else None
    usable = []
    for version in index.wheels(package, parent):
        if found := re.fullmatch(r"cu([0-9]+)([0-9])", version.local or ""):
            cuda = (int(found[1]), int(found[2]))
            # A later minor version runs too, but not its PTX, so it comes second.
            if limit is None or cuda[0] <= limit[0]:
                fits = limit is not None and cuda <= limit
                nearest = cuda if fits else (-cuda[0], -cuda[1])
                usable.append((date_of(str(version)) or "", fits, nearest, found[0]))
    if not usable:
        where = without_credentials(parent)
        raise UnableError(
            f"{where} has no wheel of {package} for a driver of CUDA {driver or 'any version'}."
        )
    return max(usable)[-1]
