"""Applies a worker's messages to the database. The caller holds the queue's lock."""

import logging
import secrets
import time

from sqlalchemy import select
from sqlalchemy.orm import Session

from oddlane.jobs.queue.jobs import finish, note_progress, storable
from oddlane.jobs.queue.messages import Failure, Heartbeat, Lease, TaskReport
from oddlane.jobs.store.queue import UNFINISHED_TASK, JobRow, TaskRow, WorkerRow

MOST_ERRORS = 3

log = logging.getLogger(__name__)


def take_heartbeat(session: Session, heartbeat: Heartbeat, lease_seconds: float) -> list[Lease]:
    """Renews the leases that still hold, and returns those that don't."""
    now, name = time.time(), heartbeat.capabilities.name
    until = now if heartbeat.leaving else now + lease_seconds
    session.merge(
        WorkerRow(name=name, capabilities=heartbeat.capabilities.model_dump(mode="json"), alive_until=until)
    )
    if heartbeat.leaving:
        for task in session.scalars(select(TaskRow).filter_by(state="leased", worker=name)):
            requeue(task)
    over = []
    for progress in heartbeat.holding:
        held = _held_by(session, progress.lease)
        if held is None:
            over.append(progress.lease)
            continue
        held.lease_until = until
        if held.doing != storable(progress.doing):
            held.doing = storable(progress.doing)
            note_progress(held.job)
    return over


def take_report(session: Session, report: TaskReport, lease_seconds: float) -> None:
    task = _held_by(session, report.lease)
    if task is None:
        log.info("Dropped a report on task %d, whose lease is over.", report.lease.task)
    elif isinstance(report.result, Failure):
        task.errors += 1
        requeue(task, until=pause_after(task.errors, lease_seconds))
        fail_if_final(session, task.job, report.result, task.errors)
    else:
        task.state, task.result = "done", report.result.model_dump(mode="json")
        task.finished, task.worker_seconds = time.time(), report.seconds
        open_tasks = (
            select(TaskRow.id).filter_by(job_id=task.job_id).where(TaskRow.state.in_(UNFINISHED_TASK))
        )
        if session.scalar(open_tasks.limit(1)) is None:
            task.job.calls += 1


def requeue(task: TaskRow, until: float = 0.0) -> None:
    task.state, task.lease_until = "waiting", until


def pause_after(errors: int, lease_seconds: float) -> float:
    """When to try again."""
    return time.time() + lease_seconds * errors**2 / 4


def fail_if_final(session: Session, job: JobRow, failure: Failure, errors: int) -> None:
    if failure.refused or errors >= MOST_ERRORS:
        job.refused = failure.refused
        finish(session, job, "failed", failure.problem)


def _held_by(session: Session, lease: Lease) -> TaskRow | None:
    task = session.get(TaskRow, lease.task)
    if task is None or task.state != "leased" or task.attempt != lease.attempt:
        return None
    return task if secrets.compare_digest(task.secret.encode(), lease.secret.encode()) else None
