"""Notices what has gone quiet: lapsed leases, and steps that no runner takes. The caller holds the lock."""

import logging
import time
from collections.abc import Sequence
from typing import get_args

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from oddlane.jobs.queue.dispatch import need_of, ready_steps
from oddlane.jobs.queue.fleet import RECENT_SECONDS, Need, Offer
from oddlane.jobs.queue.jobs import finish
from oddlane.jobs.queue.leases import put_back
from oddlane.jobs.queue.logs import about_job
from oddlane.jobs.store.queue import ClockRow, JobRow, QueueName, RunnerRow, StepRow

# A step that takes its runner down with it must not do so for ever.
MOST_LOSSES = 8

log = logging.getLogger(__name__)


def heard_for_a_whole_lease(session: Session, lease_seconds: float) -> bool:
    """Whether a runner's silence is its own.

    The call for a sweep travels as runners' messages do. A gap between two sweeps means that nobody could be
    heard, and an hour's build should not be thrown away because Redis or the database was restarted.
    """
    now, clock = time.time(), session.scalars(select(ClockRow)).one()
    if abs(now - clock.last_sweep) > lease_seconds / 2:
        clock.hearing_since = now
    clock.last_sweep = now
    return now - clock.hearing_since >= lease_seconds


def put_back_lapsed(session: Session) -> None:
    now = time.time()
    session.execute(delete(RunnerRow).where(RunnerRow.alive_until < now - RECENT_SECONDS))
    for step in session.scalars(
        select(StepRow).filter_by(state="leased").where(StepRow.lease_until < now)
    ).all():
        if step.state != "leased":  # Its job has just failed, with an earlier step.
            continue
        with about_job(step.job_id):
            log.warning("Step %d lost its lease on %s.", step.id, step.runner)
        step.losses += 1
        put_back(step)
        if step.losses >= MOST_LOSSES:
            finish(session, step.job, "failed", f"One step lost its runner {step.losses} times.")


def mark_stranded(session: Session, runners: Sequence[Offer], patience_seconds: float) -> None:
    """Says which jobs no runner can take, and fails those that have waited too long for one."""
    unmet: dict[JobRow, Need | None] = {}
    for step in ready_steps(session, get_args(QueueName)):
        need = need_of(step)
        unmet[step.job] = unmet.get(step.job) or (None if any(one.meets(need) for one in runners) else need)
    now = time.time()
    for job, lacking in unmet.items():
        document = lacking.model_dump(mode="json") if lacking else None
        if job.no_runner != document:
            job.no_runner, job.no_runner_since, job.news_at = document, now, now
        if lacking and now - (job.no_runner_since or now) >= patience_seconds:
            hardware = f" with {lacking.hardware}" if lacking.hardware else ""
            finish(session, job, "failed", f"No runner{hardware} takes the {lacking.queue} queue.")
