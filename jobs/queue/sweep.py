"""Finds expired leases, and tasks that no worker takes. The caller holds the queue's lock."""

import logging
import time
from collections.abc import Sequence
from typing import get_args

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from oddlane.jobs.queue.dispatch import ready_tasks, requirements_of
from oddlane.jobs.queue.fleet import RECENT_SECONDS, Capabilities, Requirements
from oddlane.jobs.queue.jobs import finish
from oddlane.jobs.queue.leases import requeue
from oddlane.jobs.queue.logs import about_job
from oddlane.jobs.store.queue import ClockRow, JobRow, QueueName, TaskRow, WorkerRow

# Limits the retries of a task that crashes its worker.
MOST_LOSSES = 8

log = logging.getLogger(__name__)


def was_up_for_a_lease(session: Session, lease_seconds: float) -> bool:
    """Whether the broker, the database and a scheduler have been up for the length of a lease.

    The sweep signal travels as heartbeats do. A gap between two sweeps means that no heartbeat could
    arrive, and an hour's build should not be thrown away because Redis or the database was restarted.
    """
    now, clock = time.time(), session.scalars(select(ClockRow)).one()
    if abs(now - clock.last_sweep) > lease_seconds / 2:
        clock.hearing_since = now
    clock.last_sweep = now
    return now - clock.hearing_since >= lease_seconds


def requeue_expired(session: Session) -> None:
    now = time.time()
    session.execute(delete(WorkerRow).where(WorkerRow.alive_until < now - RECENT_SECONDS))
    for task in session.scalars(
        select(TaskRow).filter_by(state="leased").where(TaskRow.lease_until < now)
    ).all():
        if task.state != "leased":  # Its job has just failed, with an earlier task.
            continue
        with about_job(task.job_id):
            log.warning("Task %d lost its lease on %s.", task.id, task.worker)
        task.losses += 1
        requeue(task)
        if task.losses >= MOST_LOSSES:
            finish(session, task.job, "failed", f"One task lost its runner {task.losses} times.")


def mark_stranded(session: Session, workers: Sequence[Capabilities], patience_seconds: float) -> None:
    """Says which jobs no worker can take, and fails those that have waited too long for one."""
    unmet: dict[JobRow, Requirements | None] = {}
    for task in ready_tasks(session, get_args(QueueName)):
        requirements = requirements_of(task)
        unmet[task.job] = unmet.get(task.job) or (
            None if any(one.meets(requirements) for one in workers) else requirements
        )
    now = time.time()
    for job, lacking in unmet.items():
        document = lacking.model_dump(mode="json") if lacking else None
        if job.no_worker != document:
            job.no_worker, job.no_worker_since, job.news_at = document, now, now
        if lacking and now - (job.no_worker_since or now) >= patience_seconds:
            hardware = f" with {lacking.hardware}" if lacking.hardware else ""
            finish(session, job, "failed", f"No runner{hardware} takes the {lacking.queue} queue.")
