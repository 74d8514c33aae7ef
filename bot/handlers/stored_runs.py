"""The stored record of a monitor run, which each of its jobs adds to."""

import time
from typing import Any, Self

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from oddlane.bot.handlers import triggers
from oddlane.bot.state.monitors import MonitorRun, Tested
from oddlane.bot.state.tables import MonitorRunRow
from oddlane.bot.state.triggers import Trigger
from oddlane.jobs.queue.jobs import Priority
from oddlane.jobs.queue.specs import JobSpec


def recently_tested(session: Session, monitor_key: str, runs: int) -> list[Tested]:
    """The revisions of a monitor's last runs, oldest first."""
    newest = (
        select(MonitorRunRow.run["at"]).filter_by(monitor_key=monitor_key).order_by(MonitorRunRow.id.desc())
    )
    return [Tested.model_validate(at) for at in session.scalars(newest.limit(runs))][::-1]


class StoredRun:
    def __init__(self, session: Session, run_id: int) -> None:
        self.session = session
        self.id = run_id
        self._row = session.get_one(MonitorRunRow, run_id)
        self.run = MonitorRun.model_validate(self._row.run)

    @classmethod
    def begin(cls, session: Session, monitor_run: MonitorRun) -> Self:
        row = MonitorRunRow(
            monitor_key=monitor_run.monitor_key, started=time.time(), run=monitor_run.model_dump(mode="json")
        )
        session.add(row)
        session.flush()
        return cls(session, row.id)

    @classmethod
    def latest(cls, session: Session, monitor_key: str) -> Self | None:
        run_id = session.scalar(select(func.max(MonitorRunRow.id)).filter_by(monitor_key=monitor_key))
        return None if run_id is None else cls(session, run_id)

    @property
    def started(self) -> float:
        return self._row.started

    def update(self, **fields: Any) -> None:
        self.run = self.run.model_copy(update=fields)
        self._row.run = self.run.model_dump(mode="json")

    def submit(self, spec: JobSpec, trigger: Trigger) -> None:
        priority = Priority.NIGHTLY if self.run.kind == "nightly" else Priority.WATCH
        key = f"round-{self.id}-{trigger.digest()}"
        triggers.submit(self.session, spec, trigger, key=key, scope=self.run.monitor_key, priority=priority)
