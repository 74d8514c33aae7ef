"""The messages between schedulers, workers, the beat and the server."""

import logging
from typing import Annotated, Literal, Protocol

from pydantic import Field, TypeAdapter, ValidationError

from oddlane.jobs.data import Data
from oddlane.jobs.queue.fleet import Capabilities
from oddlane.jobs.queue.tasks import Built, Payload, TaskResult
from oddlane.jobs.store.queue import QueueName

CONTROL = "control"

log = logging.getLogger(__name__)


class Lease(Data):
    job: int
    task: int
    queue: QueueName
    attempt: int
    secret: str = Field(repr=False)


class Assignment(Data):
    kind: Literal["assignment"] = "assignment"
    lease: Lease
    payload: Payload
    builds: tuple[Built, ...] = ()
    """The builds that the task needs. For a build task, the same build from an earlier job."""


class Release(Data):
    """Tells a worker to stop and drop a task: its report was stored, or it expired or was cancelled."""

    kind: Literal["release"] = "release"
    lease: Lease


class Progress(Data):
    lease: Lease
    doing: str = ""


class Heartbeat(Data):
    kind: Literal["heartbeat"] = "heartbeat"
    capabilities: Capabilities
    holding: tuple[Progress, ...] = ()
    leaving: bool = False


class Failure(Data):
    kind: Literal["failure"] = "failure"
    problem: str
    refused: bool = False


class TaskReport(Data):
    kind: Literal["report"] = "report"
    worker: str
    lease: Lease
    result: TaskResult | Failure
    seconds: float = 0.0


class Signal(Data):
    """`wake`: the bot has stored something. `beat`: run what is due. `sweep`: look for expired leases."""

    kind: Literal["wake", "beat", "sweep"]


Message = Annotated[Assignment | Release | Heartbeat | TaskReport | Signal, Field(discriminator="kind")]


MESSAGE: TypeAdapter[Message] = TypeAdapter(Message)


class Transport(Protocol):
    def send(self, address: str, message: Message) -> None:
        """Never raises and never waits long. A message that can't be sent is dropped."""


def address_of(worker: str, queue: QueueName) -> str:
    """Each worker has its own Celery queue, so that the database decides who gets which task."""
    return f"{queue}.{worker}"


def decode(text: str) -> Message | None:
    try:
        return MESSAGE.validate_json(text)
    except ValidationError as error:
        # Not the error's own text, which quotes the message and so a lease's secret.
        place = ".".join(map(str, error.errors()[0]["loc"]))
        log.error("Dropped a message with an unknown %r. Do all machines run the same oddlane?", place)
        return None
