"""Submitting, reading and cancelling jobs, each inside the caller's transaction."""

import time
from enum import IntEnum

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from oddlane.jobs.data import Data
from oddlane.jobs.queue.fleet import Need
from oddlane.jobs.queue.work import RESULT_OF, WORK, Work, WorkResult
from oddlane.jobs.store.queue import UNFINISHED_JOB, UNFINISHED_STEP, JobRow, JobState, StepRow, lock_queue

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
    work: Work
    state: JobState
    result: WorkResult | None = None
    """While it runs, what is known so far."""
    steps_done: int = 0
    doing: str = ""
    no_runner: Need | None = None
    """What it is waiting for, or gave up waiting for, and no runner has."""
    problem: str = ""
    """Why it failed."""
    refused: bool = False
    """It failed because of the request, not the machine."""

    @property
    def finished(self) -> bool:
        return self.state not in UNFINISHED_JOB


def submit(session: Session, work: Work, key: str, priority: Priority = Priority.PERSON) -> Job:
    """The job with this key, made now unless it has been before."""
    lock_queue(session)
    row = session.scalar(select(JobRow).filter_by(key=key))
    if row is None:
        document = work.model_dump(mode="json")
        row = JobRow(key=key, kind=work.kind, work=document, priority=int(priority), created=time.time())
        session.add(row)
        session.flush()
    return view(session, row)


def find(session: Session, job_id: int) -> Job | None:
    row = session.get(JobRow, job_id)
    return view(session, row) if row else None


def cancel(session: Session, job_id: int) -> bool:
    """False if it had ended already. Its runners kill what they run when they are next heard from."""
    lock_queue(session)
    row = session.get(JobRow, job_id, populate_existing=True)
    if row is None or row.state not in UNFINISHED_JOB:
        return False
    finish(session, row, "cancelled")
    return True


def finish(session: Session, job: JobRow, state: JobState, problem: str = "") -> None:
    job.state, job.problem = state, storable(problem)
    job.finished = job.news_at = time.time()
    open_steps = update(StepRow).filter_by(job_id=job.id).where(StepRow.state.in_(UNFINISHED_STEP))
    session.execute(open_steps.values(state="dropped"))


def note_progress(job: JobRow) -> None:
    """Told a little later, so that quick steps make one piece of news and don't wait for its wording."""
    job.news_at = job.news_at or time.time() + PROGRESS_SECONDS


def storable(text: str) -> str:
    """PostgreSQL refuses a NUL, and a program may print one."""
    return text.replace("\0", "")


def view(session: Session, row: JobRow) -> Job:
    work = WORK.validate_python(row.work)
    steps = session.execute(select(StepRow.state, StepRow.doing).filter_by(job_id=row.id)).all()
    return Job(
        id=row.id,
        key=row.key,
        work=work,
        state=row.state,
        result=RESULT_OF[work.kind].model_validate(row.result) if row.result else None,
        steps_done=sum(state == "done" for state, _ in steps),
        doing=next((doing for state, doing in steps if state == "leased" and doing), ""),
        no_runner=Need.model_validate(row.no_runner) if row.no_runner else None,
        problem=row.problem,
        refused=row.refused,
    )
