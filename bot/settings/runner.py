"""The `[runner]` table: limits, the sandbox and the artefact store."""

from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, ValidationInfo

from oddlane.bot.settings.paths import SettingsPath, beside_the_file
from oddlane.jobs.data import Data
from oddlane.jobs.projects import Word


def _folder_or_url(place: str, info: ValidationInfo) -> str:
    return place.strip() if "://" in place else str(beside_the_file(Path(place), info))


def _host(typed: str) -> str:
    """A URL pasted whole means its host."""
    url = urlsplit(typed.strip() if "://" in typed else f"//{typed.strip()}")
    if not url.hostname or "*" in url.hostname:
        raise ValueError("must be one host's whole name, such as pypi.org or mirror.example:8080")
    return f"{url.hostname}:{url.port}" if url.port else url.hostname


def _device(typed: str) -> str:
    """Gives the part inside /dev."""
    path = Path(typed.strip())
    if path.parts[:2] != ("/", "dev") or len(path.parts) < 3 or ".." in path.parts or "**" in typed:
        raise ValueError("must be a path or a glob inside /dev, such as /dev/kfd or /dev/accel/accel*")
    return str(path.relative_to("/dev"))


class RunnerTable(Data):
    slots: PositiveInt = 1
    """Tasks from the cpu queue at once. A runner takes one build and one GPU task at a time."""
    artefacts: Annotated[str, AfterValidator(_folder_or_url)] | None = None

    subject_minutes: PositiveFloat = 10
    memory_gb: PositiveFloat | None = None
    """The default is three quarters of the machine's."""
    processes: PositiveInt = 1024
    output_mb: PositiveFloat = 100
    disk_gb: float = Field(default=10, gt=0, allow_inf_nan=False)
    """What a test may have on disk at once, its compile caches included."""

    gpu_name: Word | None = None
    """Says that this machine has a GPU which nvidia-smi doesn't show."""
    devices: tuple[Annotated[str, AfterValidator(_device)], ...] = ()

    paths: tuple[SettingsPath, ...] = ()
    variables: dict[str, str] = Field(default_factory=dict)
    build_hosts: tuple[Annotated[str, AfterValidator(_host)], ...] = ()

    lease_seconds: float = Field(default=20, ge=1)
    wait_hours: PositiveFloat = 12
    """How long a job waits for a runner that can take it."""
