"""Keeps a small record of each finished job for the pages and metrics. It outlives the job's logs."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import JSON, ForeignKey, String, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from oddlane.bot.handlers import triggers
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.stored_runs import StoredRun
from oddlane.bot.handlers.visibility import Access, origin
from oddlane.bot.reports.text import shorten
from oddlane.bot.state.monitors import MonitorRun
from oddlane.bot.state.tables import TriggerRow
from oddlane.bot.state.triggers import CommandTrigger, FuzzTrigger, MonitorTrigger, Trigger
from oddlane.bot.wording import outcomes
from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.model import Wheel
from oddlane.jobs.queue.jobs import Job
from oddlane.jobs.queue.specs import CatalogueJob, CatalogueResult
from oddlane.jobs.queue.tasks import Built
from oddlane.jobs.store.database import Base
from oddlane.jobs.store.queue import JobRow, TaskRow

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
    """What one job adds to a night or a release in the matrix."""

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
    job_id: Mapped[int] = mapped_column(primary_key=True)
    revision: Mapped[str]
    report: Mapped[dict[str, Any]] = mapped_column(JSON)


def trigger_of(session: Session, job_id: int) -> Trigger | None:
    row = session.get(TriggerRow, job_id)
    return triggers.STORED.validate_python(row.trigger) if row else None


def enter(bot: Bot, session: Session, job: Job, trigger: Trigger | None) -> None:
    """Records a finished job. Call it after the job's own handler."""
    if not job.finished:
        return
    answers = session.scalars(select(TaskRow.result).filter_by(job_id=job.id, queue="build", state="done"))
    builds = Counter(
        "builds_failed" if built.failure else "builds_made" if built.made else "builds_reused"
        for built in map(Built.model_validate, answers)
    )
    counts = {name: builds[name] for name in ("builds_made", "builds_reused", "builds_failed")}
    monitor_run = StoredRun(session, trigger.run_id).run if isinstance(trigger, MonitorTrigger) else None
    verdict = _verdict(session, job, trigger, monitor_run)
    session.merge(OutcomeRow(job_id=job.id, kind=job.spec.kind, verdict=verdict, **counts))
    if trigger and job.state == "done" and not (monitor_run and monitor_run.dry_run):
        _enter_columns(
            bot, session, job, trigger, nightly=monitor_run is not None and monitor_run.kind == "nightly"
        )


def _verdict(
    session: Session, job: Job, trigger: Trigger | None, monitor_run: MonitorRun | None
) -> str | None:
    if monitor_run and job.state == "done":
        # Upstream always has some faults, so a monitor run fails only for what is new.
        return "fail" if monitor_run.new_failures else "unable" if monitor_run.is_incomplete else "pass"
    if isinstance(trigger, FuzzTrigger) and (fuzzing := StoredRun(session, trigger.run_id).run.fuzzing):
        regressed = any(each.last_good for each in fuzzing.findings)
        return "fail" if regressed else "unable" if fuzzing.problem else "pass"
    return outcomes.of(job, page=None, strict=isinstance(trigger, CommandTrigger) and trigger.strict).verdict


def _enter_columns(bot: Bot, session: Session, job: Job, trigger: Trigger, *, nightly: bool) -> None:
    spec, result = job.spec, job.result
    if not (isinstance(spec, CatalogueJob) and isinstance(result, CatalogueResult)):
        return
    # With two packages installed over the base, either could have caused a change.
    if len(spec.variants) != 1 or len(spec.variants[0].sources) != 1:
        return
    (source,) = spec.variants[0].sources
    labels: dict[Series, str] = {}
    if isinstance(source, Wheel) and not source.nightly:
        labels["release"] = source.version
    if nightly:
        labels["night"] = f"{datetime.fromtimestamp(session.get_one(JobRow, job.id).created, UTC):%F}"
    whose = {
        "project": source.project.name,
        "origin": origin(source.project),
        "audience": Access.of(spec, trigger).audience(bot),
    }
    for hardware, report in ((run.hardware, run.report) for run in result.runs if run.report):
        for target in {each.target for each in report.results}:
            results = tuple(_slim(each) for each in report.results if each.target == target)
            slim = Report(environment=report.environment, results=results).model_dump(exclude_defaults=True)
            for series, label in labels.items():
                key = whose | {"series": series, "label": label, "target": target, "hardware": hardware}
                session.merge(ColumnRow(**key, job_id=job.id, revision=source.revision, report=slim))


def _slim(result: CaseResult) -> CaseResult:
    detail = "" if result.outcome == "pass" else shorten(result.detail, DETAIL_CHARACTERS)
    return result.model_copy(update={"detail": detail, "output": "", "seconds": 0.0, "failing_call": None})
