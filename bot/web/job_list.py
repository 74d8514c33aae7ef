"""Jobs in a list, each with its verdict and what it blames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from sqlalchemy import ColumnElement, case, func, select, true

from oddlane.bot.handlers.job_history import OutcomeRow
from oddlane.bot.reports.bisection.naming import name_of
from oddlane.bot.state.tables import AffectedRow, TriggerRow
from oddlane.bot.web.access import Viewer
from oddlane.bot.web.paging import Paged, paged
from oddlane.jobs.bisect.result import Change, Result
from oddlane.jobs.model import CaseTest
from oddlane.jobs.queue.specs import RESULT_OF, SPEC, BisectionJob, CatalogueJob, JobSpec
from oddlane.jobs.store.queue import JobRow

TRIGGER_KIND = TriggerRow.trigger["kind"].as_string()


@dataclass(frozen=True)
class Listed:
    id: int
    spec: JobSpec
    trigger_kind: str | None
    verdict: str
    time: float
    changes: tuple[Change, ...]
    """What a bisection that has ended found."""
    regression: AffectedRow | None
    """A row of the regression that this search reported."""

    @property
    def label(self) -> str:
        """The verdict in words. A comparison passes though cases fail, if none of them is new."""
        if self.trigger_kind == "confirmation" and self.verdict in ("pass", "fail"):
            return "compared"
        if self.trigger_kind in ("monitor", "fuzz") or (
            isinstance(self.spec, CatalogueJob) and self.spec.variants[1:]
        ):
            return {"pass": "no new failure"}.get(self.verdict, self.verdict)
        return "withdrawn" if self.is_withdrawn else self.verdict

    @property
    def is_withdrawn(self) -> bool:
        return self.regression is not None and self.regression.state == "withdrawn"

    @property
    def case(self) -> str | None:
        """The case or configured script that a bisection ran."""
        if not isinstance(self.spec, BisectionJob):
            return None
        test = self.spec.request.test
        return name_of(test) if isinstance(test, CaseTest) or self.trigger_kind == "search" else None


def read(viewer: Viewer, asked: Mapping[str, str]) -> Paged[Listed]:
    among = JobRow.kind == asked["kind"] if asked.get("kind") in RESULT_OF else true()
    return paged(asked, partial(listed, viewer, among))


def listed(viewer: Viewer, among: ColumnElement[bool], limit: int, offset: int = 0) -> list[Listed]:
    """The newest first."""
    newest = select(JobRow.id).where(viewer.jobs, among).order_by(JobRow.id.desc())
    numbers = viewer.session.scalars(newest.limit(limit).offset(offset)).all()
    query = select(
        JobRow.id,
        JobRow.spec,
        TRIGGER_KIND.label("trigger_kind"),
        func.coalesce(OutcomeRow.verdict, JobRow.state).label("verdict"),
        func.coalesce(JobRow.finished, JobRow.created).label("time"),
        case(((JobRow.kind == "bisection") & (JobRow.state == "done"), JobRow.result)).label("result"),
    )
    query = query.select_from(JobRow).outerjoin(TriggerRow).outerjoin(OutcomeRow)
    rows = viewer.session.execute(query.where(JobRow.id.in_(numbers)).order_by(JobRow.id.desc())).all()
    changes = {row.id: Result.model_validate(row.result).changes if row.result else () for row in rows}
    reported = _reported(viewer, {row.id: changes[row.id] for row in rows if row.trigger_kind == "search"})
    return [
        Listed(
            id=row.id,
            spec=SPEC.validate_python(row.spec),
            trigger_kind=row.trigger_kind,
            verdict=row.verdict,
            time=row.time,
            changes=changes[row.id],
            regression=reported.get(row.id),
        )
        for row in rows
    ]


def _reported(viewer: Viewer, searches: Mapping[int, Sequence[Change]]) -> dict[int, AffectedRow]:
    """Finds each search's regression. A later search that finds the same culprit joins the earlier one's."""
    blamed = {
        job_id: change.culprit.commit
        for job_id, changes in searches.items()
        for change in changes[:1]
        if change.culprit and change.direction != "fixed"
    }
    related = AffectedRow.job_id.in_(searches) | AffectedRow.culprit.in_(blamed.values())
    query = select(AffectedRow).where(viewer.regressions, related).order_by(AffectedRow.seen)
    rows = viewer.session.scalars(query).all() if searches else []
    by_culprit = {row.culprit: row for row in rows}
    joined = {job_id: by_culprit[commit] for job_id, commit in blamed.items() if commit in by_culprit}
    return joined | {row.job_id: row for row in rows if row.job_id in searches}
