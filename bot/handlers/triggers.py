"""Submits jobs with their triggers, and looks the triggers up."""

from typing import Annotated

from pydantic import Field, TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session

from oddlane.bot.handlers.visibility import Access
from oddlane.bot.state.tables import TriggerRow
from oddlane.bot.state.triggers import Trigger
from oddlane.jobs.queue import jobs
from oddlane.jobs.queue.jobs import Job, Priority
from oddlane.jobs.queue.specs import JobSpec

STORED: TypeAdapter[Trigger] = TypeAdapter(Annotated[Trigger, Field(discriminator="kind")])


def submit(
    session: Session, spec: JobSpec, trigger: Trigger, *, key: str, scope: str, priority: Priority
) -> Job:
    job = jobs.submit(session, spec, key, priority)
    if session.get(TriggerRow, job.id) is None:
        stored, access = trigger.model_dump(mode="json"), Access.of(spec, trigger).key
        session.add(TriggerRow(job_id=job.id, scope=scope, trigger=stored, access=access))
    return job


def take_open(session: Session, job: Job) -> Trigger | None:
    """Returns the job's open trigger, and closes it if the job has finished."""
    row = session.get(TriggerRow, job.id)
    if row is None or not row.open:
        return None
    row.open = not job.finished
    return STORED.validate_python(row.trigger)


def within(session: Session, scope: str, *, closed_too: bool = False) -> dict[int, Trigger]:
    """The triggers of a thread or a monitor, by job, the oldest first."""
    rows = select(TriggerRow).filter_by(scope=scope).order_by(TriggerRow.job_id)
    found = session.scalars(rows if closed_too else rows.filter_by(open=True))
    return {row.job_id: STORED.validate_python(row.trigger) for row in found}


def job_of(session: Session, job_id: int) -> Job:
    job = jobs.find(session, job_id)
    assert job, "A trigger is deleted with its job."
    return job
