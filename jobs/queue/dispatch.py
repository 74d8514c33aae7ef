"""Leases waiting tasks to free workers. The caller holds the queue's lock, and sends the assignments."""

import math
import secrets
import time
from collections import Counter
from collections.abc import Collection, Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session, contains_eager

from oddlane.jobs.clock import is_pending
from oddlane.jobs.queue.fleet import Capabilities, Requirements
from oddlane.jobs.queue.leases import MOST_ERRORS
from oddlane.jobs.queue.messages import Assignment, Heartbeat, Lease, address_of
from oddlane.jobs.queue.tasks import PAYLOAD, Built
from oddlane.jobs.queue.timed import TimedTasks
from oddlane.jobs.store.queue import UNFINISHED_JOB, UNFINISHED_TASK, JobRow, QueueName, TaskRow

KEPT_SECONDS = 5


def dispatch(
    session: Session, workers: Sequence[Capabilities], lease_seconds: float
) -> list[tuple[str, Assignment]]:
    free = Counter(
        {(worker.name, queue): slots for worker in workers for queue, slots in worker.slots.items()}
    )
    free.subtract(session.execute(select(TaskRow.worker, TaskRow.queue).filter_by(state="leased")))
    queues = {queue for (_, queue), slots in free.items() if slots > 0}
    if not queues:
        return []
    assignments, kept, timed = [], _kept_for(session), TimedTasks(session, workers)
    for task in ready_tasks(session, queues):
        requirements = requirements_of(task)
        able = timed.allowed(task, [worker for worker in workers if worker.meets(requirements)])
        able = [worker for worker in able if free[worker.name, task.queue] > 0]
        able = [one for one in able if task.job.priority <= kept.get((one.name, task.queue), math.inf)]
        if able and not is_pending(task.lease_until, lease_seconds * MOST_ERRORS):
            worker = _best(session, task, able)
            free[worker.name, task.queue] -= 1
            timed.leased(task, worker)
            assignments.append(
                (address_of(worker.name, task.queue), _lease(session, task, worker, lease_seconds))
            )
        if not +free:
            break
    return assignments


def _kept_for(session: Session) -> dict[tuple[str | None, QueueName], int]:
    """The priority for which each worker is briefly reserved, after a task of an unfinished job.

    A search needs a moment to choose its next probe. A long nightly task must not slip in each time.
    """
    recent = session.execute(
        select(TaskRow.worker, TaskRow.queue, func.min(JobRow.priority))
        .join(JobRow)
        .where(JobRow.state.in_(UNFINISHED_JOB), TaskRow.finished > time.time() - KEPT_SECONDS)
        .group_by(TaskRow.worker, TaskRow.queue)
    )
    return {(worker, queue): priority for worker, queue, priority in recent}


def ready_tasks(session: Session, queues: Collection[QueueName]) -> list[TaskRow]:
    """The tasks whose builds are done and that wait only for a worker, the most urgent first."""
    building = select(TaskRow.job_id, TaskRow.build_key).filter_by(queue="build")
    unbuilt = set(session.execute(building.where(TaskRow.state.in_(UNFINISHED_TASK))))
    waiting = session.scalars(
        select(TaskRow)
        .where(TaskRow.state == "waiting", TaskRow.queue.in_(queues))
        .join(JobRow)
        .options(contains_eager(TaskRow.job))
        .order_by(JobRow.priority, JobRow.id, TaskRow.id)
    )
    return [task for task in waiting if not any((task.job_id, name) in unbuilt for name in task.builds)]


def requirements_of(task: TaskRow) -> Requirements:
    return Requirements(queue=task.queue, hardware=task.hardware or task.job.pins.get(task.queue))


def _best(session: Session, task: TaskRow, able: list[Capabilities]) -> Capabilities:
    """Prefers a worker that has this job's wheels, and avoids the one that just failed the task."""
    if len(able) == 1:
        return able[0]
    warm = set(session.scalars(select(TaskRow.worker).filter_by(job_id=task.job_id)))
    return min(able, key=lambda worker: (worker.name == task.worker, worker.name not in warm))


def _lease(session: Session, task: TaskRow, worker: Capabilities, lease_seconds: float) -> Assignment:
    now, job, requirements = time.time(), task.job, requirements_of(task)
    if (hardware := worker.hardware(task.queue)) and task.hardware is None:
        job.pins = job.pins | {task.queue: hardware}
        task.hardware = hardware
    if job.state == "queued" or job.no_worker == requirements.model_dump(mode="json"):
        job.state, job.no_worker, job.no_worker_since, job.news_at = "running", None, None, now
    task.state, task.worker, task.doing = "leased", worker.name, ""
    task.attempt, task.secret = task.attempt + 1, secrets.token_hex(16)
    task.started, task.lease_until = now, now + lease_seconds
    return _assignment(session, task)


def unreceived(session: Session, heartbeat: Heartbeat, since: float) -> list[Assignment]:
    """Assignments sent before `since` that the heartbeat doesn't mention. A worker ignores a repeat."""
    mentioned = {progress.lease.task for progress in heartbeat.holding}
    leased = select(TaskRow).filter_by(state="leased", worker=heartbeat.capabilities.name)
    tasks = session.scalars(leased.where(TaskRow.started < since, TaskRow.id.not_in(mentioned)))
    return [_assignment(session, task) for task in tasks]


def _assignment(session: Session, task: TaskRow) -> Assignment:
    lease = Lease(job=task.job_id, task=task.id, queue=task.queue, attempt=task.attempt, secret=task.secret)
    return Assignment(
        lease=lease, payload=PAYLOAD.validate_python(task.payload), builds=_builds(session, task)
    )


def _builds(session: Session, task: TaskRow) -> tuple[Built, ...]:
    done = select(TaskRow.result).filter_by(queue="build", state="done")
    if task.queue == "build":
        # The key covers the build's trust, so a pull request's build is never offered as a trusted one.
        done = done.filter_by(build_key=task.build_key).order_by(TaskRow.id.desc()).limit(1)
    elif task.builds:
        done = done.filter_by(job_id=task.job_id).where(TaskRow.build_key.in_(task.builds))
    else:
        return ()
    return tuple(Built.model_validate(result) for result in session.scalars(done))
