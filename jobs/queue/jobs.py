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
    """What it is waiting for, or gave up waiting for, and no worker has."""
    problem: str = ""
    """Why it failed."""
    refused: bool = False
    """It failed because of the request, not the machine."""

    @property
    def finished(self) -> bool:
        return self.state not in UNFINISHED_JOB


def submit(session: Session, spec: JobSpec, key: str, priority: Priority = Priority.PERSON) -> Job:
    """The job with this key, made now unless it has been before."""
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
    """False if it had ended already. Its workers kill what they run when they are next heard from."""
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
    """Told a little later, so that quick tasks make one piece of news and don't wait for its wording."""
    job.news_at = job.news_at or time.time() + PROGRESS_SECONDS


def storable(text: str) -> str:
    """PostgreSQL refuses a NUL, and a program may print one."""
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
