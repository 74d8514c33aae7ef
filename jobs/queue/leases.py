"""What a runner's messages do to the database. The caller holds the queue's lock."""

import logging
import secrets
import time

from sqlalchemy import select
from sqlalchemy.orm import Session

from oddlane.jobs.queue.jobs import finish, note_progress, storable
from oddlane.jobs.queue.messages import Failure, Lease, Presence, Report
from oddlane.jobs.store.queue import UNFINISHED_STEP, JobRow, RunnerRow, StepRow

MOST_ERRORS = 3

log = logging.getLogger(__name__)


def take_presence(session: Session, presence: Presence, lease_seconds: float) -> list[Lease]:
    """Renews the leases that still hold, and returns those that don't."""
    now, name = time.time(), presence.offer.name
    until = now if presence.leaving else now + lease_seconds
    session.merge(RunnerRow(name=name, offer=presence.offer.model_dump(mode="json"), alive_until=until))
    if presence.leaving:
        for step in session.scalars(select(StepRow).filter_by(state="leased", runner=name)):
            put_back(step)
    over = []
    for progress in presence.holding:
        held = _held_by(session, progress.lease)
        if held is None:
            over.append(progress.lease)
            continue
        held.lease_until = until
        if held.doing != storable(progress.doing):
            held.doing = storable(progress.doing)
            note_progress(held.job)
    return over


def take_report(session: Session, report: Report, lease_seconds: float) -> None:
    step = _held_by(session, report.lease)
    if step is None:
        log.info("Dropped a report on step %d, whose lease is over.", report.lease.step)
    elif isinstance(report.answer, Failure):
        step.errors += 1
        put_back(step, until=pause_after(step.errors, lease_seconds))
        give_up_if_hopeless(session, step.job, report.answer, step.errors)
    else:
        step.state, step.answer = "done", report.answer.model_dump(mode="json")
        step.finished, step.runner_seconds = time.time(), report.seconds
        open_steps = (
            select(StepRow.id).filter_by(job_id=step.job_id).where(StepRow.state.in_(UNFINISHED_STEP))
        )
        if session.scalar(open_steps.limit(1)) is None:
            step.job.calls += 1


def put_back(step: StepRow, until: float = 0.0) -> None:
    step.state, step.lease_until = "waiting", until


def pause_after(errors: int, lease_seconds: float) -> float:
    """When to try again."""
    return time.time() + lease_seconds * errors**2 / 4


def give_up_if_hopeless(session: Session, job: JobRow, failure: Failure, errors: int) -> None:
    if failure.refused or errors >= MOST_ERRORS:
        job.refused = failure.refused
        finish(session, job, "failed", failure.problem)


def _held_by(session: Session, lease: Lease) -> StepRow | None:
    step = session.get(StepRow, lease.step)
    if step is None or step.state != "leased" or step.attempt != lease.attempt:
        return None
    return step if secrets.compare_digest(step.secret.encode(), lease.secret.encode()) else None
