"""The bot's periodic tasks, and when each is due. The caller holds the queue's lock."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from oddlane.jobs.clock import is_pending
from oddlane.jobs.store.queue import PeriodicRow


@dataclass(frozen=True)
class PeriodicTask:
    """Runs in a thread of its own, on one scheduler at a time."""

    name: str
    every_seconds: float
    run: Callable[[], bool | None]
    """Returns True if it left work for the prompt tasks."""
    on_beat: bool = False
    """It runs only while there is a beat. The others are prompt: a wake or a job's change runs them too."""


def register(session: Session, tasks: Sequence[PeriodicTask]) -> None:
    known = set(session.scalars(select(PeriodicRow.name)))
    session.add_all(PeriodicRow(name=task.name, calls=0) for task in tasks if task.name not in known)


def request_prompt(session: Session, tasks: Sequence[PeriodicTask]) -> None:
    if names := [task.name for task in tasks if not task.on_beat]:
        session.execute(
            update(PeriodicRow).where(PeriodicRow.name.in_(names)).values(calls=PeriodicRow.calls + 1)
        )


def request_overdue(session: Session, tasks: Sequence[PeriodicTask], *, on_beat: bool) -> bool:
    """Requests those whose period has passed since their last run. Returns whether there was any."""
    periods = {task.name: task.every_seconds for task in tasks if task.on_beat == on_beat}
    idle = select(PeriodicRow).where(
        PeriodicRow.name.in_(periods), PeriodicRow.calls == PeriodicRow.calls_served
    )
    overdue = [
        row
        for row in session.scalars(idle)
        if not is_pending(row.last_run + periods[row.name], periods[row.name])
    ]
    for row in overdue:
        row.calls += 1
    return bool(overdue)


def mark_served(session: Session, name: str, attempt: int, calls: int) -> None:
    held = update(PeriodicRow).filter_by(name=name, attempt=attempt)
    session.execute(held.values(calls_served=calls, lease_until=0.0, last_run=time.time()))
