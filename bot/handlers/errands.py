"""Why each job was submitted."""

from typing import Annotated

from pydantic import Field, TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session

from oddlane.bot.handlers.tables import ErrandRow
from oddlane.bot.handlers.values import Errand
from oddlane.jobs.queue import jobs
from oddlane.jobs.queue.jobs import Job, Priority
from oddlane.jobs.queue.work import Work

STORED: TypeAdapter[Errand] = TypeAdapter(Annotated[Errand, Field(discriminator="kind")])


def submit(session: Session, work: Work, errand: Errand, *, key: str, scope: str, priority: Priority) -> Job:
    job = jobs.submit(session, work, key, priority)
    if session.get(ErrandRow, job.id) is None:
        session.add(ErrandRow(job_id=job.id, scope=scope, errand=errand.model_dump(mode="json")))
    return job


def take_news(session: Session, job: Job) -> Errand | None:
    """The job's errand, which is closed if this is the last news of it."""
    row = session.get(ErrandRow, job.id)
    if row is None or not row.open:
        return None
    row.open = not job.finished
    return STORED.validate_python(row.errand)


def within(session: Session, scope: str, *, closed_too: bool = False) -> dict[int, Errand]:
    """By job, the oldest first."""
    rows = select(ErrandRow).filter_by(scope=scope).order_by(ErrandRow.job_id)
    found = session.scalars(rows if closed_too else rows.filter_by(open=True))
    return {row.job_id: STORED.validate_python(row.errand) for row in found}


def job_of(session: Session, job_id: int) -> Job:
    job = jobs.find(session, job_id)
    assert job, "An errand goes when its job does."
    return job
