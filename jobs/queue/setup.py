"""What the settings say about the queue on this machine."""

from dataclasses import dataclass

from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.home import Home
from oddlane.jobs.queue.hardware import Gpu
from oddlane.jobs.sandbox.bubblewrap import Policy

HEARTBEATS_A_LEASE = 5


@dataclass(frozen=True)
class Setup:
    home: Home
    catalogue: Catalogue
    lease_seconds: float
    patience_seconds: float
    """How long a job waits for a worker that isn't there."""
    policy: Policy
    subject_seconds: float
    subject_disk_bytes: int
    build_seconds: float
    artefacts: str | None
    """None where there is only one machine, whose cache has every build."""
    cpu_slots: int
    gpu: Gpu | None
    """The GPU that the settings name, where nvidia-smi can't find it."""

    @property
    def heartbeat_seconds(self) -> float:
        return self.lease_seconds / HEARTBEATS_A_LEASE
