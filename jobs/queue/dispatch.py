"""Gives waiting steps to free runners. The caller holds the queue's lock, and sends the orders afterwards."""

import math
import secrets
import time
from collections import Counter
from collections.abc import Collection, Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session, contains_eager

from oddlane.jobs.clock import is_pending
from oddlane.jobs.queue.fleet import Need, Offer
from oddlane.jobs.queue.leases import MOST_ERRORS
from oddlane.jobs.queue.messages import Lease, Order, Presence, address_of
from oddlane.jobs.queue.tasks import TASK, Built
from oddlane.jobs.store.queue import UNFINISHED_JOB, UNFINISHED_STEP, JobRow, QueueName, StepRow

KEPT_SECONDS = 5


def dispatch(session: Session, runners: Sequence[Offer], lease_seconds: float) -> list[tuple[str, Order]]:
    free = Counter(
        {(runner.name, queue): slots for runner in runners for queue, slots in runner.slots.items()}
    )
    free.subtract(session.execute(select(StepRow.runner, StepRow.queue).filter_by(state="leased")))
    queues = {queue for (_, queue), slots in free.items() if slots > 0}
    if not queues:
        return []
    orders, kept = [], _kept_for(session)
    for step in ready_steps(session, queues):
        need = need_of(step)
        able = [runner for runner in runners if free[runner.name, step.queue] > 0 and runner.meets(need)]
        able = [one for one in able if step.job.priority <= kept.get((one.name, step.queue), math.inf)]
        if able and not is_pending(step.lease_until, lease_seconds * MOST_ERRORS):
            runner = _best(session, step, able)
            free[runner.name, step.queue] -= 1
            orders.append((address_of(runner.name, step.queue), _lease(session, step, runner, lease_seconds)))
        if not +free:
            break
    return orders


def _kept_for(session: Session) -> dict[tuple[str | None, QueueName], int]:
    """The priority for which a runner is kept, because a job that it has just served is not over.

    A search needs a moment to choose its next probe. A long nightly step must not slip in each time.
    """
    recent = session.execute(
        select(StepRow.runner, StepRow.queue, func.min(JobRow.priority))
        .join(JobRow)
        .where(JobRow.state.in_(UNFINISHED_JOB), StepRow.finished > time.time() - KEPT_SECONDS)
        .group_by(StepRow.runner, StepRow.queue)
    )
    return {(runner, queue): priority for runner, queue, priority in recent}


def ready_steps(session: Session, queues: Collection[QueueName]) -> list[StepRow]:
    """Those that wait for nothing but a runner, the most urgent first."""
    building = select(StepRow.job_id, StepRow.name).filter_by(queue="build")
    unbuilt = set(session.execute(building.where(StepRow.state.in_(UNFINISHED_STEP))))
    waiting = session.scalars(
        select(StepRow)
        .where(StepRow.state == "waiting", StepRow.queue.in_(queues))
        .join(JobRow)
        .options(contains_eager(StepRow.job))
        .order_by(JobRow.priority, JobRow.id, StepRow.id)
    )
    return [step for step in waiting if not any((step.job_id, name) in unbuilt for name in step.builds)]


def need_of(step: StepRow) -> Need:
    return Need(queue=step.queue, hardware=step.hardware or step.job.pins.get(step.queue))


def _best(session: Session, step: StepRow, able: list[Offer]) -> Offer:
    """One that has worked for this job has its wheels. One that just failed the step comes last."""
    if len(able) == 1:
        return able[0]
    warm = set(session.scalars(select(StepRow.runner).filter_by(job_id=step.job_id)))
    return min(able, key=lambda runner: (runner.name == step.runner, runner.name not in warm))


def _lease(session: Session, step: StepRow, runner: Offer, lease_seconds: float) -> Order:
    now, job, need = time.time(), step.job, need_of(step)
    if (hardware := runner.hardware(step.queue)) and step.hardware is None:
        job.pins = job.pins | {step.queue: hardware}
        step.hardware = hardware
    if job.state == "queued" or job.no_runner == need.model_dump(mode="json"):
        job.state, job.no_runner, job.no_runner_since, job.news_at = "running", None, None, now
    step.state, step.runner, step.doing = "leased", runner.name, ""
    step.attempt, step.secret = step.attempt + 1, secrets.token_hex(16)
    step.started, step.lease_until = now, now + lease_seconds
    return _order(session, step)


def unreceived(session: Session, presence: Presence, since: float) -> list[Order]:
    """Orders from before `since` that the runner doesn't mention. It ignores any that it has after all."""
    mentioned = {progress.lease.step for progress in presence.holding}
    leased = select(StepRow).filter_by(state="leased", runner=presence.offer.name)
    steps = session.scalars(leased.where(StepRow.started < since, StepRow.id.not_in(mentioned)))
    return [_order(session, step) for step in steps]


def _order(session: Session, step: StepRow) -> Order:
    lease = Lease(job=step.job_id, step=step.id, queue=step.queue, attempt=step.attempt, secret=step.secret)
    return Order(lease=lease, task=TASK.validate_python(step.task), builds=_builds(session, step))


def _builds(session: Session, step: StepRow) -> tuple[Built, ...]:
    done = select(StepRow.answer).filter_by(queue="build", state="done")
    if step.queue == "build":
        # A step's name covers the build's trust, so a pull request's build is never offered as a trusted one.
        done = done.filter_by(name=step.name).order_by(StepRow.id.desc()).limit(1)
    elif step.builds:
        done = done.filter_by(job_id=step.job_id).where(StepRow.name.in_(step.builds))
    else:
        return ()
    return tuple(Built.model_validate(answer) for answer in session.scalars(done))
