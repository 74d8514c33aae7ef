"""Keeps a search's timed runs on one worker, in order, and with the device to themselves.

A GPU takes one task at a time in any case. A run on the CPU needs its whole machine, builds included.
"""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from oddlane.jobs.queue.fleet import Capabilities
from oddlane.jobs.store.queue import UNFINISHED_TASK, TaskRow
from oddlane.repro.meters import KERNEL_FIGURES


class TimedTasks:
    """For one round of dispatching, which asks about the most urgent task first."""

    def __init__(self, session: Session, workers: Sequence[Capabilities]) -> None:
        self._session = session
        figure = TaskRow.payload["test"]["figure"].as_string()
        unfinished = select(TaskRow.id).where(TaskRow.state.in_(UNFINISHED_TASK))
        self._timed = set(
            session.scalars(unfinished.where(figure.is_not(None), figure.not_in(KERNEL_FIGURES)))
        )
        self._busy: set[str] = set()
        self._taken: set[str] = set()
        """The machines that a timed run has, or waits for."""
        self._jobs: set[int] = set()
        """The jobs whose next timed run is under way, or was already considered in this round."""
        by_name = {worker.name: worker for worker in workers}
        for task in session.scalars(select(TaskRow).filter_by(state="leased")) if self._timed else ():
            if task.worker in by_name:
                self.leased(task, by_name[task.worker])

    def allowed(self, task: TaskRow, workers: list[Capabilities]) -> list[Capabilities]:
        """Those of the workers that may start the task now, if they have a free slot."""
        if task.id not in self._timed:
            return [worker for worker in workers if worker.machine not in self._taken]
        if task.job_id in self._jobs:
            return []
        self._jobs.add(task.job_id)
        last = self._last_worker(task)
        workers = [worker for worker in workers if worker.name == last] or workers
        workers = [worker for worker in workers if worker.machine not in self._taken]
        if task.queue == "gpu":
            return workers
        idle = [worker for worker in workers if worker.machine not in self._busy]
        if workers and not idle:  # Reserve a machine, or it might never be idle.
            self._taken.add(workers[0].machine)
        return idle

    def leased(self, task: TaskRow, worker: Capabilities) -> None:
        self._busy.add(worker.machine)
        if task.id in self._timed:
            self._jobs.add(task.job_id)
            self._taken.update([worker.machine] if task.queue != "gpu" else [])

    def _last_worker(self, task: TaskRow) -> str | None:
        done = select(TaskRow.worker).filter_by(job_id=task.job_id, queue=task.queue, state="done")
        return self._session.scalar(done.order_by(TaskRow.id.desc()).limit(1))
