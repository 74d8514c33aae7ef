"""One job's page. Its report is the text of its comment; the rest is what a comment has no room for."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from oddlane.bot.handlers import retention, triggers
from oddlane.bot.handlers.job_history import OutcomeRow, trigger_of
from oddlane.bot.handlers.stored_runs import StoredRun
from oddlane.bot.reports.bisection.naming import replay
from oddlane.bot.reports.bisection.report import ir_difference
from oddlane.bot.reports.catalogue.markdown import differences_markdown
from oddlane.bot.reports.markdown import prose
from oddlane.bot.state.triggers import CommandTrigger, MonitorTrigger, Trigger
from oddlane.bot.web.access import Viewer
from oddlane.bot.web.front import Listed, listed
from oddlane.bot.web.probes import Stage, stages_of
from oddlane.bot.wording import outcomes
from oddlane.bot.wording.monitoring import not_covered
from oddlane.jobs.bisect.result import Result
from oddlane.jobs.catalogue.report import CaseResult
from oddlane.jobs.check.result import CheckResult
from oddlane.jobs.queue.jobs import Job
from oddlane.jobs.queue.specs import BisectionJob, CatalogueResult
from oddlane.jobs.queue.tasks import Built, tasks_of
from oddlane.jobs.store.queue import JobRow, TaskRow


@dataclass(frozen=True)
class JobPage:
    job: Job
    trigger: Trigger | None
    created: float
    finished: float | None
    verdict: str
    report: str
    """Markdown."""
    stages: list[Stage]
    ir_differences: list[str]
    replay: str | None
    """For a search that has no final report to give it."""
    searches: list[Listed]
    """Those that this run led to."""
    builds: list[tuple[Built, float]]
    """Each with its seconds."""
    failures: list[CaseResult]
    output: str
    logs_removed: bool


def read(viewer: Viewer, job_id: int) -> JobPage | None:
    if not viewer.may_see(job_id):
        return None
    session = viewer.session
    row, job, trigger = (
        session.get_one(JobRow, job_id),
        triggers.job_of(session, job_id),
        trigger_of(session, job_id),
    )
    spec, result = job.spec, job.result
    changes = result.changes if isinstance(result, Result) else ()
    # The comment cuts the difference short. Here it has a part of its own.
    brief = job.model_copy(update={"result": retention.without(result, "ir") if changes else result})
    outcome = outcomes.of(brief, page=None, strict=isinstance(trigger, CommandTrigger) and trigger.strict)
    news, searches = _round(viewer, trigger) if isinstance(trigger, MonitorTrigger) else ("", [])
    return JobPage(
        job=job,
        trigger=trigger,
        created=row.created,
        finished=row.finished,
        verdict=session.scalar(select(OutcomeRow.verdict).filter_by(job_id=job_id)) or job.state,
        report=f"{news}\n\n{outcome.text}",
        stages=stages_of(tasks_of(session, job_id), changes) if isinstance(spec, BisectionJob) else [],
        ir_differences=[text for change in changes if (text := ir_difference(change))],
        replay=replay(spec.request, ()) if isinstance(spec, BisectionJob) and job.state != "done" else None,
        searches=searches,
        builds=_builds(session, job_id),
        failures=_failures(result) if isinstance(result, CatalogueResult) else [],
        output=result.output if isinstance(result, CheckResult) else "",
        logs_removed=retention.has_lost_its_logs(session, row),
    )


def _round(viewer: Viewer, suite_run: MonitorTrigger) -> tuple[str, list[Listed]]:
    monitor_run = StoredRun(viewer.session, suite_run.run_id).run
    news = differences_markdown([each for seen in monitor_run.results for each in seen.differences])
    if monitor_run.not_covered:
        news += f"\n\n{prose(not_covered(monitor_run.not_covered))}"
    return news, listed(viewer, JobRow.id.in_([search.job_id for search in monitor_run.searches]))


def _builds(session: Session, job_id: int) -> list[tuple[Built, float]]:
    builds = select(TaskRow.result, TaskRow.finished - TaskRow.started).order_by(TaskRow.id)
    done = session.execute(builds.filter_by(job_id=job_id, queue="build", state="done"))
    return [(Built.model_validate(trigger), seconds or 0.0) for trigger, seconds in done]


def _failures(result: CatalogueResult) -> list[CaseResult]:
    """Of the last variant, which in a pull request is the head."""
    last = max((run.variant for run in result.runs), default=0)
    reports = [run.report for run in result.runs if run.report and (run.variant, run.repeat) == (last, 0)]
    return [each for report in reports for each in report.results if each.outcome in ("fail", "error")]
