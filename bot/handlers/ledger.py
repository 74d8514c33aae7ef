"""What the pages and the metrics need of each finished job, in rows that are small and outlive its logs."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import JSON, ForeignKey, String, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from oddlane.bot.handlers import errands
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.records import Record
from oddlane.bot.handlers.tables import ErrandRow
from oddlane.bot.handlers.values import Answer, Errand, Round, Survey
from oddlane.bot.handlers.visibility import audience, origin
from oddlane.bot.reports.comments import outcomes
from oddlane.bot.reports.text import shorten
from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.model import Wheel
from oddlane.jobs.queue.jobs import Job
from oddlane.jobs.queue.tasks import Built
from oddlane.jobs.queue.work import CatalogueResult, CatalogueWork
from oddlane.jobs.store.database import Base
from oddlane.jobs.store.queue import JobRow, StepRow

Series = Literal["night", "release"]
DETAIL_CHARACTERS = 160


class OutcomeRow(Base):
    __tablename__ = "outcomes"

    job_id: Mapped[int] = mapped_column(ForeignKey(JobRow.id, ondelete="CASCADE"), primary_key=True)
    kind: Mapped[str]
    verdict: Mapped[str]
    builds_made: Mapped[int]
    builds_reused: Mapped[int]
    builds_failed: Mapped[int]


class ColumnRow(Base):
    """One night or one release in the matrix. A later run of the same one adds to it."""

    __tablename__ = "matrix_columns"

    project: Mapped[str] = mapped_column(primary_key=True)
    series: Mapped[Series] = mapped_column(String, primary_key=True)
    target: Mapped[str] = mapped_column(primary_key=True)
    hardware: Mapped[str] = mapped_column(primary_key=True)
    origin: Mapped[str] = mapped_column(primary_key=True)
    audience: Mapped[str] = mapped_column(primary_key=True)
    """With `origin`, this decides who may see it."""
    label: Mapped[str] = mapped_column(primary_key=True)
    """The date in UTC, or the version."""
    revision: Mapped[str]
    job_id: Mapped[int]
    report: Mapped[dict[str, Any]] = mapped_column(JSON)


def errand_of(session: Session, job_id: int) -> Errand | None:
    row = session.get(ErrandRow, job_id)
    return errands.STORED.validate_python(row.errand) if row else None


def enter(bot: Bot, session: Session, job: Job, errand: Errand | None) -> None:
    """Called once the flows have taken the same news."""
    if not job.finished:
        return
    answers = session.scalars(select(StepRow.answer).filter_by(job_id=job.id, queue="build", state="done"))
    builds = Counter(
        "builds_failed" if built.failure else "builds_made" if built.made else "builds_reused"
        for built in map(Built.model_validate, answers)
    )
    counts = {name: builds[name] for name in ("builds_made", "builds_reused", "builds_failed")}
    round_ = Record(session, errand.round_id).round if isinstance(errand, Survey) else None
    verdict = _verdict(job, errand, round_)
    session.merge(OutcomeRow(job_id=job.id, kind=job.work.kind, verdict=verdict, **counts))
    if errand and job.state == "done" and not (round_ and round_.dry_run):
        _enter_columns(bot, session, job, errand, nightly=round_ is not None and round_.flow == "nightly")


def _verdict(job: Job, errand: Errand | None, round_: Round | None) -> str | None:
    if round_ and job.state == "done":
        # Upstream always has some faults, so a round fails only for what is new.
        return "fail" if round_.new_failures else "unable" if round_.is_incomplete else "pass"
    return outcomes.of(job, page=None, strict=isinstance(errand, Answer) and errand.strict).verdict


def _enter_columns(bot: Bot, session: Session, job: Job, errand: Errand, *, nightly: bool) -> None:
    work, result = job.work, job.result
    if not (isinstance(work, CatalogueWork) and isinstance(result, CatalogueResult)):
        return
    # With two packages laid over the base, a change could be the doing of either.
    if len(work.variants) != 1 or len(work.variants[0].sources) != 1:
        return
    (source,) = work.variants[0].sources
    labels: dict[Series, str] = {}
    if isinstance(source, Wheel) and not source.nightly:
        labels["release"] = source.version
    if nightly:
        labels["night"] = f"{datetime.fromtimestamp(session.get_one(JobRow, job.id).created, UTC):%F}"
    whose = {
        "project": source.project.name,
        "origin": origin(source.project),
        "audience": audience(bot, work, errand),
    }
    for hardware, report in ((run.hardware, run.report) for run in result.runs if run.report):
        for target in {each.target for each in report.results}:
            for series, label in labels.items():
                key = whose | {"series": series, "label": label, "target": target, "hardware": hardware}
                row = session.get(ColumnRow, key) or ColumnRow(**key)
                _fill(row, report, source.revision, job.id)
                session.add(row)


def _fill(row: ColumnRow, report: Report, revision: str, job_id: int) -> None:
    earlier = Report.model_validate(row.report).results if row.revision == revision else ()
    results = {each.case: each for each in earlier}
    results |= {each.case: _slim(each) for each in report.results if each.target == row.target}
    merged = Report(environment=report.environment, results=tuple(results.values()))
    row.revision, row.job_id, row.report = revision, job_id, merged.model_dump(exclude_defaults=True)


def _slim(result: CaseResult) -> CaseResult:
    detail = "" if result.outcome == "pass" else shorten(result.detail, DETAIL_CHARACTERS)
    return result.model_copy(update={"detail": detail, "output": "", "seconds": 0.0, "failing_call": None})
