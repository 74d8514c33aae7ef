"""When the bot's duties are due. The caller holds the queue's lock."""

import time
from collections.abc import Sequence

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from oddlane.jobs.clock import is_pending
from oddlane.jobs.queue.hooks import Duty
from oddlane.jobs.store.queue import DutyRow


def register(session: Session, duties: Sequence[Duty]) -> None:
    known = set(session.scalars(select(DutyRow.name)))
    session.add_all(DutyRow(name=duty.name, calls=0) for duty in duties if duty.name not in known)


def call_prompt(session: Session, duties: Sequence[Duty]) -> None:
    if names := [duty.name for duty in duties if not duty.on_beat]:
        session.execute(update(DutyRow).where(DutyRow.name.in_(names)).values(calls=DutyRow.calls + 1))


def call_overdue(session: Session, duties: Sequence[Duty], *, on_beat: bool) -> bool:
    """It goes by the time of the last run, so two beats call no duty twice. Says whether any was."""
    periods = {duty.name: duty.every_seconds for duty in duties if duty.on_beat == on_beat}
    idle = select(DutyRow).where(DutyRow.name.in_(periods), DutyRow.calls == DutyRow.calls_served)
    overdue = [
        row
        for row in session.scalars(idle)
        if not is_pending(row.last_run + periods[row.name], periods[row.name])
    ]
    for row in overdue:
        row.calls += 1
    return bool(overdue)


def mark_served(session: Session, name: str, attempt: int, calls: int) -> None:
    held = update(DutyRow).filter_by(name=name, attempt=attempt)
    session.execute(held.values(calls_served=calls, lease_until=0.0, last_run=time.time()))
