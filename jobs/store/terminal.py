"""Stores a search at the terminal as a job whose tasks are its probes, so that it can be resumed."""

import time

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from oddlane.jobs.model import Probe, ProbeResult
from oddlane.jobs.store.database import Database, racing_insert
from oddlane.jobs.store.queue import JobRow, TaskRow


class StoredSearch:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._id = 0

    def open(self, key: str, *, fresh: bool) -> list[tuple[Probe, ProbeResult]]:
        """Returns the probes that were made before a stop."""
        with self._database.transaction() as session:
            self._id = open_search(session, key, fresh=fresh)
            return probes_of(session, self._id)

    def add(self, probe: Probe, result: ProbeResult) -> None:
        stored = {"payload": probe.model_dump(mode="json"), "result": result.model_dump(mode="json")}
        with self._database.transaction() as session:
            session.add(TaskRow(job_id=self._id, queue="cpu", state="done", created=time.time(), **stored))

    def finish(self) -> None:
        """Frees its key, since a finished search is never reused."""
        with self._database.transaction() as session:
            session.execute(update(JobRow).filter_by(id=self._id).values(key=f"finished search {self._id}"))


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
