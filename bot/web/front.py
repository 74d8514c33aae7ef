"""The front page: recent regressions, the jobs under way, those that ended last, and the workers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import ColumnElement, func, select

from oddlane.bot.handlers import triggers
from oddlane.bot.handlers.job_history import OutcomeRow
from oddlane.bot.state.regressions import Regression
from oddlane.bot.state.tables import RegressionRow
from oddlane.bot.web.access import JOBS, Viewer
from oddlane.jobs.queue.fleet import Capabilities, live_workers
from oddlane.jobs.queue.jobs import Job
from oddlane.jobs.queue.specs import JobSpec
from oddlane.jobs.store.queue import UNFINISHED_JOB, JobRow, TaskRow

SHOWN = 12
# Only this many of the newest are read, so that a page is quick even when most are private.
LOOKED_AT = 40


@dataclass(frozen=True)
class Listed:
    """A job in a list, without its result, which may be large."""

    id: int
    spec: JobSpec
    verdict: str
    time: float


@dataclass(frozen=True)
class Front:
    regressions: list[tuple[Regression, float]]
    """Each with the time of its last change."""
    running: list[Job]
    ended: list[Listed]
    workers: list[tuple[Capabilities, bool]]
    """Each with whether it is at work."""


def read(viewer: Viewer) -> Front:
    session = viewer.session
    unfinished = JobRow.state.in_(UNFINISHED_JOB)
    urgent = JOBS.where(unfinished).order_by(JobRow.state.desc(), JobRow.priority, JobRow.id)
    running = islice(viewer.jobs(urgent.limit(LOOKED_AT)), SHOWN)
    busy = set(session.scalars(select(TaskRow.worker).filter_by(state="leased")))
    return Front(
        regressions=list(islice(_regressions(viewer), SHOWN)),
        running=[triggers.job_of(session, row.id) for row, _ in running],
        ended=listed(viewer, ~unfinished),
        workers=[(worker, worker.name in busy) for worker in live_workers(session)],
    )


def listed(viewer: Viewer, among: ColumnElement[bool]) -> list[Listed]:
    """The newest first."""
    newest = JOBS.outerjoin(OutcomeRow).where(among).order_by(JobRow.id.desc()).limit(LOOKED_AT)
    verdict, time = (
        func.coalesce(OutcomeRow.verdict, JobRow.state),
        func.coalesce(JobRow.finished, JobRow.created),
    )
    jobs = viewer.jobs(newest.add_columns(verdict.label("verdict"), time.label("time")))
    return [Listed(row.id, spec, row.verdict, row.time) for row, spec in islice(jobs, SHOWN)]


def _regressions(viewer: Viewer) -> Iterator[tuple[Regression, float]]:
    newest = select(RegressionRow.id).order_by(RegressionRow.changed.desc()).limit(LOOKED_AT)
    for number in viewer.session.scalars(newest).all():
        row = viewer.session.get_one(RegressionRow, number)
        if viewer.may_see(row.regression["job_id"]):
            yield Regression.model_validate(row.regression), row.changed
