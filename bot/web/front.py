"""The front page: recent findings, the jobs under way, those that ended last, and the runners."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import ColumnElement, func, select

from oddlane.bot.handlers import errands
from oddlane.bot.handlers.ledger import OutcomeRow
from oddlane.bot.handlers.tables import FindingRow
from oddlane.bot.handlers.values import Finding
from oddlane.bot.web.access import JOBS, Viewer
from oddlane.jobs.queue.fleet import Offer, live_runners
from oddlane.jobs.queue.jobs import Job
from oddlane.jobs.queue.work import Work
from oddlane.jobs.store.queue import UNFINISHED_JOB, JobRow, StepRow

SHOWN = 12
# Among so many of the newest, so that a page is quick even when nearly everything is private.
LOOKED_AT = 40


@dataclass(frozen=True)
class Listed:
    """A job in a list, without its result, which may be large."""

    id: int
    work: Work
    verdict: str
    time: float


@dataclass(frozen=True)
class Front:
    findings: list[tuple[Finding, float]]
    """Each with the time of its last change."""
    running: list[Job]
    ended: list[Listed]
    runners: list[tuple[Offer, bool]]
    """Each with whether it is at work."""


def read(viewer: Viewer) -> Front:
    session = viewer.session
    unfinished = JobRow.state.in_(UNFINISHED_JOB)
    urgent = JOBS.where(unfinished).order_by(JobRow.state.desc(), JobRow.priority, JobRow.id)
    running = islice(viewer.jobs(urgent.limit(LOOKED_AT)), SHOWN)
    busy = set(session.scalars(select(StepRow.runner).filter_by(state="leased")))
    return Front(
        findings=list(islice(_findings(viewer), SHOWN)),
        running=[errands.job_of(session, row.id) for row, _ in running],
        ended=listed(viewer, ~unfinished),
        runners=[(runner, runner.name in busy) for runner in live_runners(session)],
    )


def listed(viewer: Viewer, among: ColumnElement[bool]) -> list[Listed]:
    """The newest first."""
    newest = JOBS.outerjoin(OutcomeRow).where(among).order_by(JobRow.id.desc()).limit(LOOKED_AT)
    verdict, time = (
        func.coalesce(OutcomeRow.verdict, JobRow.state),
        func.coalesce(JobRow.finished, JobRow.created),
    )
    jobs = viewer.jobs(newest.add_columns(verdict.label("verdict"), time.label("time")))
    return [Listed(row.id, work, row.verdict, row.time) for row, work in islice(jobs, SHOWN)]


def _findings(viewer: Viewer) -> Iterator[tuple[Finding, float]]:
    newest = select(FindingRow.id).order_by(FindingRow.changed.desc()).limit(LOOKED_AT)
    for number in viewer.session.scalars(newest).all():
        row = viewer.session.get_one(FindingRow, number)
        if viewer.may_see(row.finding["job_id"]):
            yield Finding.model_validate(row.finding), row.changed
