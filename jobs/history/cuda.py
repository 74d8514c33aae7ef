"""Chooses the nightly feed for a GPU. PyTorch has one for each CUDA version, and drops them unannounced."""

import ctypes
import re
from datetime import date, timedelta

from oddlane.jobs.errors import UnableError
from oddlane.jobs.history.clones import without_credentials
from oddlane.jobs.history.index import Index
from oddlane.jobs.history.nightlies import date_of
from oddlane.jobs.projects import Project

PLACEHOLDER = "{cuda}"
# One failed night must not change the folder, and with it every baseline.
RETIRED_AFTER = timedelta(days=7)


def driver_cuda() -> str | None:
    """Returns the newest CUDA version that the driver supports. This creates no CUDA context."""
    version = ctypes.c_int()
    try:
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except OSError:
        return None
    return f"{version.value // 1000}.{version.value % 1000 // 10}" if version.value else None


def on_a_gpu(index: Index, project: Project, driver: str | None) -> Project:
    """Returns the project with its CUDA feed as `nightly_index`. `driver` is as from `driver_cuda`."""
    feed = project.cuda_nightly_index
    if feed is None or project.package is None:
        return project
    if PLACEHOLDER in feed:
        feed = feed.replace(
            PLACEHOLDER, _folder(index, project.package, feed.partition(PLACEHOLDER)[0], driver)
        )
    return project.model_copy(update={"nightly_index": feed, "cuda_nightly_index": None})


def _folder(index: Index, package: str, parent: str, driver: str | None) -> str:
    """Picks the driver's best folder among those that still get wheels. `parent` lists all their wheels."""
    limit = tuple(map(int, driver.split("."))) if driver else None
    last_upload: dict[tuple[int, int], date] = {}
    for version in sorted(index.wheels(package, parent), key=lambda each: each.dev or 0):
        found, day = re.fullmatch(r"cu([0-9]+)([0-9])", version.local or ""), date_of(str(version))
        if found and day and (limit is None or int(found[1]) <= limit[0]):
            last_upload[int(found[1]), int(found[2])] = date.fromisoformat(day)
    if not last_upload:
        where = without_credentials(parent)
        raise UnableError(
            f"{where} has no wheel of {package} for a driver of CUDA {driver or 'any version'}."
        )
    live = [cuda for cuda, day in last_upload.items() if max(last_upload.values()) - day < RETIRED_AFTER]
    # A wheel for a later minor version than the driver's runs too, except for its PTX.
    major, minor = max((cuda for cuda in live if limit and cuda <= limit), default=min(live))
    return f"cu{major}{minor}"
