"""What the bot hands to the queue, which can't import it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from oddlane.jobs.queue.jobs import Job


@dataclass(frozen=True)
class Duty:
    """Periodic work for the control workers. Each has a thread of its own, on one worker at a time."""

    name: str
    every_seconds: float
    run: Callable[[], bool | None]
    """Returns True if it left work for the prompt duties."""
    on_beat: bool = False
    """It runs only while there is a beat. The others are prompt: they also run on a wake and after news."""


@dataclass(frozen=True)
class Hooks:
    job_moved: Callable[[Session, Job], None] = lambda session, job: None
    """Called in the transaction that marks the news as told. Moves may be merged; the last is told once."""
    duties: Sequence[Duty] = ()
