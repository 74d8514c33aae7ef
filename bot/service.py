"""Sets the queue up from the settings, for `serve`, `worker`, `beat`, `nightly` and `action`."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
from sqlalchemy import make_url

from oddlane.bot.settings.model import Settings
from oddlane.bot.settings.runner import RunnerTable
from oddlane.jobs.data import digest
from oddlane.jobs.errors import UsageError
from oddlane.jobs.queue.broker import Broker
from oddlane.jobs.queue.hardware import Gpu
from oddlane.jobs.queue.scheduler import Hooks
from oddlane.jobs.queue.service import Service, as_client, in_process
from oddlane.jobs.queue.setup import Setup
from oddlane.jobs.sandbox.bubblewrap import GPU_CHOICE, Policy
from oddlane.jobs.sandbox.mounts import View
from oddlane.jobs.sandbox.process import Limits
from oddlane.jobs.store.database import Database

MEMORY_SHARE = 0.75
MEGABYTE, GIGABYTE = 2**20, 2**30


@contextmanager
def service(settings: Settings, database: Database, hooks: Hooks, *, beat: bool = True) -> Iterator[Service]:
    """With no broker this process does all the work; with one it only wakes the workers.

    A command that does one thing and ends passes `beat=False`, so that no schedule starts beside it.
    """
    if settings.variables.broker_url is None:
        with in_process(queue_setup(settings), database, hooks, beat=beat) as running:
            yield running
    else:
        with closing(open_broker(settings)) as broker, as_client(broker, database, hooks) as running:
            yield running


def open_broker(settings: Settings) -> Broker:
    if settings.variables.broker_url is None:
        raise UsageError(
            "Workers and the beat need Redis: set ODDLANE_BROKER_URL. "
            "Without it, `oddlane serve` does their work."
        )
    return Broker(settings.variables.broker_url.get_secret_value())


def queue_setup(settings: Settings) -> Setup:
    table = settings.file.runner
    usual_store = str(settings.home.data / "artefacts") if settings.variables.broker_url else None
    return Setup(
        home=settings.home,
        catalogue=settings.file.catalogue.catalogue(),
        lease_seconds=table.lease_seconds,
        patience_seconds=table.wait_hours * 3600,
        policy=sandbox_policy(settings),
        build_seconds=settings.file.cache.build_minutes * 60,
        subject_seconds=table.subject_minutes * 60,
        subject_disk_bytes=int(table.disk_gb * GIGABYTE),
        artefacts=table.artefacts or usual_store,
        cpu_slots=table.slots,
        gpu=_named_gpu(table),
    )


def _named_gpu(table: RunnerTable) -> Gpu | None:
    """Returns the GPU that `gpu_name` declares. Workers with the same devices share its id, and its lock."""
    choice = [f"{name}={os.environ.get(name, '')}" for name in GPU_CHOICE]
    return Gpu(table.gpu_name, digest(*table.devices, *choice)) if table.gpu_name else None


def sandbox_policy(settings: Settings) -> Policy:
    table = settings.file.runner
    memory = table.memory_gb * GIGABYTE if table.memory_gb else psutil.virtual_memory().total * MEMORY_SHARE
    output = table.output_mb * MEGABYTE
    return Policy(
        view=View(shown=table.paths, hidden=_private_paths(settings), devices=table.devices),
        limits=Limits(memory_bytes=int(memory), processes=table.processes, output_bytes=int(output)),
        variables=table.variables,
        build_hosts=table.build_hosts,
    )


def _private_paths(settings: Settings) -> tuple[Path, ...]:
    variables = settings.variables
    paths = [
        Path.home(),
        settings.home.data,
        settings.variables.config,
        variables.github_app_key_file,
        Path(".env"),
    ]
    if settings.database_url.startswith("sqlite") and (file := make_url(settings.database_url).database):
        paths += [Path(file), Path(f"{file}-wal")]
    return tuple(path for path in paths if path)
