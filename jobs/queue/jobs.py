"""Submitting, reading and cancelling jobs, each inside the caller's transaction."""

import time
from enum import IntEnum

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from oddlane.jobs.data import Data
from oddlane.jobs.queue.fleet import Requirements
from oddlane.jobs.queue.specs import RESULT_OF, SPEC, JobResult, JobSpec
from oddlane.jobs.store.queue import UNFINISHED_JOB, UNFINISHED_TASK, JobRow, JobState, TaskRow, lock_queue

PROGRESS_SECONDS = 2


class Priority(IntEnum):
    """The lowest goes first."""

    PERSON = 0
    PULL_REQUEST = 10
    WATCH = 20
    NIGHTLY = 30


class Job(Data):
    id: int
    key: str
    spec: JobSpec
    state: JobState
    result: JobResult | None = None
    """While it runs, what is known so far."""
    tasks_done: int = 0
    doing: str = ""
    no_worker: Requirements | None = None
    """The requirements that no worker meets, if it is waiting for one or gave up."""
    problem: str = ""
    """Why it failed."""
    refused: bool = False
    """It failed because of the request, not the machine."""

    @property
    def finished(self) -> bool:
        return self.state not in UNFINISHED_JOB


def submit(session: Session, spec: JobSpec, key: str, priority: Priority = Priority.PERSON) -> Job:
    """Creates a job, or returns the one that has this key already."""
    lock_queue(session)
    row = session.scalar(select(JobRow).filter_by(key=key))
    if row is None:
        document = spec.model_dump(mode="json")
        row = JobRow(key=key, kind=spec.kind, spec=document, priority=int(priority), created=time.time())
        session.add(row)
        session.flush()
    return view(session, row)


def find(session: Session, job_id: int) -> Job | None:
    row = session.get(JobRow, job_id)
    return view(session, row) if row else None


def cancel(session: Session, job_id: int) -> bool:
    """Cancels a job, or returns False if it has ended. Its workers stop at their next heartbeat."""
    lock_queue(session)
    row = session.get(JobRow, job_id, populate_existing=True)
    if row is None or row.state not in UNFINISHED_JOB:
        return False
    finish(session, row, "cancelled")
    return True


def finish(session: Session, job: JobRow, state: JobState, problem: str = "") -> None:
    job.state, job.problem = state, storable(problem)
    job.finished = job.news_at = time.time()
    open_tasks = update(TaskRow).filter_by(job_id=job.id).where(TaskRow.state.in_(UNFINISHED_TASK))
    session.execute(open_tasks.values(state="dropped"))


def note_progress(job: JobRow) -> None:
    """Schedules a call to the bot, a little later so that several quick tasks cause only one."""
    job.news_at = job.news_at or time.time() + PROGRESS_SECONDS


def storable(text: str) -> str:
    """Removes NULs, which a program may print and PostgreSQL refuses."""
    return text.replace("\0", "")


def view(session: Session, row: JobRow) -> Job:
    spec = SPEC.validate_python(row.spec)
    tasks = session.execute(select(TaskRow.state, TaskRow.doing).filter_by(job_id=row.id)).all()
    return Job(
        id=row.id,
        key=row.key,
        spec=spec,
        state=row.state,
        result=RESULT_OF[spec.kind].model_validate(row.result) if row.result else None,
        tasks_done=sum(state == "done" for state, _ in tasks),
        doing=next((doing for state, doing in tasks if state == "leased" and doing), ""),
        no_worker=Requirements.model_validate(row.no_worker) if row.no_worker else None,
        problem=row.problem,
        refused=row.refused,
    )
