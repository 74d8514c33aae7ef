"""Stores a search at the terminal as a job whose tasks are its probes, so that it can be resumed."""

import time

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from oddlane.jobs.model import Probe, ProbeResult
from oddlane.jobs.store.database import racing_insert
from oddlane.jobs.store.queue import JobRow, TaskRow


def open_search(session: Session, key: str, *, fresh: bool) -> int:
    """Returns the id of the unfinished search with this key, or of a new one."""
    new = racing_insert(session, JobRow).values(
        key=key, kind="bisection", state="terminal", spec={}, priority=0, created=time.time()
    )
    session.execute(new.on_conflict_do_nothing())
    job_id = session.scalars(select(JobRow.id).filter_by(key=key)).one()
    if fresh:
        session.execute(delete(TaskRow).filter_by(job_id=job_id))
    return job_id


def probes_of(session: Session, job_id: int) -> list[tuple[Probe, ProbeResult]]:
    done = select(TaskRow.payload, TaskRow.result).filter_by(job_id=job_id)
    rows = session.execute(done.order_by(TaskRow.id))
    return [(Probe.model_validate(probe), ProbeResult.model_validate(result)) for probe, result in rows]


def add_probe(session: Session, job_id: int, probe: Probe, result: ProbeResult) -> None:
    stored = {"payload": probe.model_dump(mode="json"), "result": result.model_dump(mode="json")}
    session.add(TaskRow(job_id=job_id, queue="cpu", state="done", created=time.time(), **stored))


def finish_search(session: Session, job_id: int) -> None:
    """Frees its key, since a finished search is never reused."""
    session.execute(update(JobRow).filter_by(id=job_id).values(key=f"finished search {job_id}"))
