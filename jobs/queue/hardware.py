"""Finds this machine's capabilities, without importing torch."""

import os
import platform
import secrets
import socket
import subprocess
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from oddlane.jobs.gpu import why_no_gpu
from oddlane.jobs.history.cuda import driver_cuda
from oddlane.jobs.queue.fleet import Capabilities
from oddlane.jobs.sandbox.process import Launcher
from oddlane.jobs.store.queue import QueueName

# The widest first. Inductor's C++ back end generates different code for each.
VECTOR_FLAGS = {"avx512f": "AVX512", "avx2": "AVX2", "sve": "SVE", "asimd": "NEON", "vsx": "VSX"}
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


@dataclass(frozen=True)
class Gpu:
    name: str
    uuid: str


def capabilities(queues: Collection[QueueName], cpu_slots: int, gpu: Gpu | None) -> Capabilities:
    slots: dict[QueueName, int] = {"build": 1, "cpu": cpu_slots, "gpu": 1 if gpu else 0}
    return Capabilities(
        name=f"{socket.gethostname()}-{secrets.token_hex(3)}",
        slots={queue: count for queue, count in slots.items() if queue in queues and count},
        cpu=cpu_kind(),
        gpu=gpu.name if gpu and "gpu" in queues else None,
        cuda=driver_cuda() if gpu and "gpu" in queues else None,
        boot=BOOT_ID.read_text().strip() if BOOT_ID.exists() else None,
    )


def cpu_kind() -> str:
    flags = set(Path("/proc/cpuinfo").read_text().split())
    widest = next((name for flag, name in VECTOR_FLAGS.items() if flag in flags), "")
    return f"{platform.machine()} {widest}".strip()


def find_gpu() -> Gpu | None:
    """Finds the first GPU in CUDA_VISIBLE_DEVICES. A machine with several runs one worker for each."""
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0].strip()
    if why_no_gpu():
        return None
    query = ["nvidia-smi", f"--id={chosen}", "--query-gpu=name,uuid", "--format=csv,noheader"]
    try:
        answer = subprocess.run(query, capture_output=True, text=True, check=True, timeout=60).stdout
    except (OSError, subprocess.SubprocessError):
        return None
    name, _, uuid = answer.strip().rpartition(", ")
    return Gpu(name, uuid)


@contextmanager
def alone_on(gpu: Gpu, launcher: Launcher) -> Iterator[None]:
    """Locks the GPU, so that two workers that were started on it take turns."""
    lock = FileLock(Path(tempfile.gettempdir(), f"oddlane-{gpu.uuid}.lock"), mode=0o666)
    while not lock.is_locked:
        launcher.raise_if_cancelled()
        with suppress(Timeout):
            lock.acquire(timeout=0.5)
    try:
        yield
    finally:
        lock.release()
