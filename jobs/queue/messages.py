"""All that passes between control workers, runners, the beat and the server."""

import logging
from typing import Annotated, Literal, Protocol

from pydantic import Field, ValidationError

from oddlane.jobs.data import Data
from oddlane.jobs.queue.fleet import Offer
from oddlane.jobs.queue.tasks import Answer, Built, Task
from oddlane.jobs.store.queue import QueueName

CONTROL = "control"

log = logging.getLogger(__name__)


class Lease(Data):
    job: int
    step: int
    queue: QueueName
    attempt: int
    secret: str = Field(repr=False)


class Order(Data):
    kind: Literal["order"] = "order"
    lease: Lease
    task: Task
    builds: tuple[Built, ...] = ()
    """Those that the task needs. For a build, the same one as an earlier job made it."""


class Release(Data):
    """The lease is over: its report was taken, it lapsed, or its job was cancelled. Stop, and forget it."""

    kind: Literal["release"] = "release"
    lease: Lease


class Progress(Data):
    lease: Lease
    doing: str = ""


class Presence(Data):
    kind: Literal["presence"] = "presence"
    offer: Offer
    holding: tuple[Progress, ...] = ()
    leaving: bool = False


class Failure(Data):
    kind: Literal["failure"] = "failure"
    problem: str
    refused: bool = False


class Report(Data):
    kind: Literal["report"] = "report"
    runner: str
    lease: Lease
    answer: Answer | Failure
    seconds: float = 0.0


class Signal(Data):
    """`wake`: the bot has stored something. `beat`: the schedule is kept. `sweep`: look for lapsed leases."""

    kind: Literal["wake", "beat", "sweep"]


Message = Annotated[Order | Release | Presence | Report | Signal, Field(discriminator="kind")]


class Envelope(Data):
    version: Literal[1] = 1
    message: Message


class Post(Protocol):
    def send(self, address: str, message: Message) -> None:
        """Never raises and never waits long. A message that can't be sent is dropped."""


def address_of(runner: str, queue: QueueName) -> str:
    """Each runner has its own branch of a queue, so that the database decides who gets which step."""
    return f"{queue}.{runner}"


def seal(message: Message) -> str:
    return Envelope(message=message).model_dump_json()


def unseal(text: str) -> Message | None:
    try:
        return Envelope.model_validate_json(text).message
    except ValidationError as error:
        # Not the error's own text, which quotes the message and so a lease's secret.
        place = ".".join(map(str, error.errors()[0]["loc"]))
        log.error("Dropped a message with an unknown %r. Do all machines run the same oddlane?", place)
        return None
