"""One job's page. Its report is the text of its comment; the rest is what a comment has no room for."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from oddlane.bot.handlers import errands, retention
from oddlane.bot.handlers.ledger import OutcomeRow, errand_of
from oddlane.bot.handlers.records import Record
from oddlane.bot.handlers.values import Answer, Errand, Survey
from oddlane.bot.reports.bisection.naming import replay
from oddlane.bot.reports.bisection.report import ir_difference
from oddlane.bot.reports.catalogue.markdown import differences_markdown
from oddlane.bot.reports.comments import outcomes
from oddlane.bot.reports.markdown import prose
from oddlane.bot.reports.monitoring import not_covered
from oddlane.bot.web.access import Viewer
from oddlane.bot.web.front import Listed, listed
from oddlane.bot.web.probes import Stage, stages_of
from oddlane.jobs.bisect.result import Result
from oddlane.jobs.catalogue.report import CaseResult
from oddlane.jobs.check.result import CheckResult
from oddlane.jobs.queue.jobs import Job
from oddlane.jobs.queue.planning import steps_of
from oddlane.jobs.queue.tasks import Built
from oddlane.jobs.queue.work import BisectionWork, CatalogueResult
from oddlane.jobs.store.queue import JobRow, StepRow


@dataclass(frozen=True)
class JobPage:
    job: Job
    errand: Errand | None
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
    row, job, errand = (
        session.get_one(JobRow, job_id),
        errands.job_of(session, job_id),
        errand_of(session, job_id),
    )
    work, result = job.work, job.result
    changes = result.changes if isinstance(result, Result) else ()
    # The comment cuts the difference short. Here it has a part of its own.
    brief = job.model_copy(update={"result": retention.without(result, "ir") if changes else result})
    outcome = outcomes.of(brief, page=None, strict=isinstance(errand, Answer) and errand.strict)
    news, searches = _round(viewer, errand) if isinstance(errand, Survey) else ("", [])
    return JobPage(
        job=job,
        errand=errand,
        created=row.created,
        finished=row.finished,
        verdict=session.scalar(select(OutcomeRow.verdict).filter_by(job_id=job_id)) or job.state,
        report=f"{news}\n\n{outcome.text}",
        stages=stages_of(steps_of(session, job_id), changes) if isinstance(work, BisectionWork) else [],
        ir_differences=[text for change in changes if (text := ir_difference(change))],
        replay=replay(work.request, ()) if isinstance(work, BisectionWork) and job.state != "done" else None,
        searches=searches,
        builds=_builds(session, job_id),
        failures=_failures(result) if isinstance(result, CatalogueResult) else [],
        output=result.output if isinstance(result, CheckResult) else "",
        logs_removed=retention.has_lost_its_logs(session, row),
    )


def _round(viewer: Viewer, survey: Survey) -> tuple[str, list[Listed]]:
    round_ = Record(viewer.session, survey.round_id).round
    news = differences_markdown([each for seen in round_.surveys for each in seen.differences])
    if round_.not_covered:
        news += f"\n\n{prose(not_covered(round_.not_covered))}"
    return news, listed(viewer, JobRow.id.in_([search.job_id for search in round_.searches]))


def _builds(session: Session, job_id: int) -> list[tuple[Built, float]]:
    builds = select(StepRow.answer, StepRow.finished - StepRow.started).order_by(StepRow.id)
    done = session.execute(builds.filter_by(job_id=job_id, queue="build", state="done"))
    return [(Built.model_validate(answer), seconds or 0.0) for answer, seconds in done]


def _failures(result: CatalogueResult) -> list[CaseResult]:
    """Of the last variant, which in a pull request is the head."""
    last = max((run.variant for run in result.runs), default=0)
    reports = [run.report for run in result.runs if run.report and (run.variant, run.repeat) == (last, 0)]
    return [each for report in reports for each in report.results if each.outcome in ("fail", "error")]
