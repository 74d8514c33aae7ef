"""One job's page. Its report is the text of its comment, apart from tables of cases, which it has in full."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from oddlane.bot.handlers import retention, triggers
from oddlane.bot.handlers.job_history import trigger_of
from oddlane.bot.handlers.stored_runs import StoredRun
from oddlane.bot.reports.bisection.naming import replay
from oddlane.bot.reports.bisection.report import ir_difference
from oddlane.bot.reports.markdown import code, prose
from oddlane.bot.state.monitors import MonitorRun
from oddlane.bot.state.tables import TriggerRow
from oddlane.bot.state.triggers import (
    CommandTrigger,
    ConfirmationTrigger,
    FuzzTrigger,
    MonitorTrigger,
    Trigger,
)
from oddlane.bot.web import job_list, regressions
from oddlane.bot.web.access import Viewer
from oddlane.bot.web.job_list import TRIGGER_KIND, Listed
from oddlane.bot.web.probes import Stage, stages_of
from oddlane.bot.wording import fuzzing, outcomes
from oddlane.bot.wording.monitoring import not_covered
from oddlane.jobs.bisect.result import Result
from oddlane.jobs.catalogue.compare import Difference
from oddlane.jobs.check.result import CheckResult
from oddlane.jobs.queue.comparison import comparison_of
from oddlane.jobs.queue.jobs import Job
from oddlane.jobs.queue.specs import (
    BisectionJob,
    CatalogueJob,
    CatalogueResult,
    CatalogueRun,
    Found,
    FuzzJob,
    FuzzResult,
)
from oddlane.jobs.queue.tasks import Built, tasks_of
from oddlane.jobs.store.queue import UNFINISHED_JOB, JobRow, TaskRow

MOST_SEARCHES = 500


@dataclass(frozen=True)
class JobPage:
    job: Job
    listed: Listed
    trigger: Trigger | None
    created: float
    finished: float | None
    report: str
    """Markdown."""
    regression: regressions.Numbered | None
    """What this search reported."""
    stages: list[Stage]
    ir_differences: list[str]
    replay: str | None
    """For a search that has no final report to give it."""
    searches: list[Listed]
    """Those that this run led to."""
    differences: list[tuple[str, Difference]]
    """Each with its hardware."""
    runs: list[CatalogueRun]
    """Of the last variant, which in a pull request is the head."""
    findings: tuple[Found, ...]
    """All that the fuzzer found, with those that the report leaves out."""
    builds: list[tuple[Built, float]]
    """Each with its seconds."""
    output: str
    logs_removed: bool

    @property
    def will_change(self) -> bool:
        """The bot acts on a job's end a moment later, and may start searches then."""
        searching = any(each.verdict in (*UNFINISHED_JOB, "done") for each in self.searches)
        return not self.job.finished or self.listed.verdict == "done" or searching


def read(viewer: Viewer, job_id: int) -> JobPage | None:
    if not (found := job_list.listed(viewer, JobRow.id == job_id, 1)):
        return None
    session, (listed,) = viewer.session, found
    row, job = session.get_one(JobRow, job_id), triggers.job_of(session, job_id)
    spec, result, trigger = job.spec, job.result, trigger_of(session, job_id)
    changes = result.changes if isinstance(result, Result) else ()
    blamed = () if listed.is_withdrawn else changes
    runs = result.runs if isinstance(result, CatalogueResult) and job.state == "done" else ()
    last = max((run.variant for run in runs), default=0)
    report, differences = _report(job, trigger), _differences(job) if last else []
    if isinstance(trigger, MonitorTrigger):
        monitor_run = StoredRun(session, trigger.run_id).run
        differences = [(seen.hardware, each) for seen in monitor_run.results for each in seen.differences]
        report += f"\n\n{prose(not_covered(monitor_run.not_covered))}" if monitor_run.not_covered else ""
    findings = result.found if isinstance(result, FuzzResult) else ()
    if isinstance(trigger, FuzzTrigger) and job.state == "done":
        report = _nights_findings(job, StoredRun(session, trigger.run_id).run)
    return JobPage(
        job=job,
        listed=listed,
        trigger=trigger,
        created=row.created,
        finished=row.finished,
        report=report.strip(),
        regression=regressions.find(viewer, listed.regression.regression_id) if listed.regression else None,
        stages=stages_of(tasks_of(session, job_id), blamed) if isinstance(spec, BisectionJob) else [],
        ir_differences=[text for change in changes if (text := ir_difference(change))],
        replay=replay(spec.request, ()) if isinstance(spec, BisectionJob) and job.state != "done" else None,
        searches=_searches(viewer, job_id) if isinstance(trigger, MonitorTrigger) else [],
        differences=differences,
        runs=[run for run in runs if (run.variant, run.repeat) == (last, 0)],
        findings=findings,
        builds=_builds(session, job_id),
        output=result.output if isinstance(result, CheckResult) else "",
        logs_removed=retention.has_lost_its_logs(session, row),
    )


def _report(job: Job, trigger: Trigger | None) -> str:
    spec, result = job.spec, job.result
    if job.state == "done" and isinstance(spec, CatalogueJob) and isinstance(result, CatalogueResult):
        is_a_pull_request = spec.variants[1:] and not isinstance(trigger, ConfirmationTrigger)
        text = outcomes.compared(spec, result, tables=False).text if is_a_pull_request else ""
        return text + outcomes.not_covered(spec)
    if isinstance(result, Result):
        # The comment cuts the difference in the IR short. Here it has a part of its own.
        job = job.model_copy(update={"result": retention.without(result, "ir")})
    return outcomes.of(job, page=None, strict=isinstance(trigger, CommandTrigger) and trigger.strict).text


def _nights_findings(job: Job, monitor_run: MonitorRun) -> str:
    assert isinstance(job.spec, FuzzJob) and isinstance(job.result, FuzzResult)
    lines = [
        f"- {code(each.found.name)}: {'a regression' if each.last_good else 'an old fault'}. "
        + fuzzing.earlier(monitor_run.project, each)
        for each in monitor_run.findings
    ]
    opening = [fuzzing.programs(job.spec, job.result), *map(prose, job.result.problems)]
    return "\n\n".join([*opening, "\n".join(lines) or "Nothing new was found."])


def _differences(job: Job) -> list[tuple[str, Difference]]:
    assert isinstance(job.spec, CatalogueJob) and isinstance(job.result, CatalogueResult)
    seen = comparison_of(job.result, wheel_is_behind=bool(job.spec.uncovered))
    return [(hardware, each) for hardware, differences in seen.by_hardware.items() for each in differences]


def _searches(viewer: Viewer, job_id: int) -> list[Listed]:
    """A monitor has one run at a time, so this run's jobs are those before the next run's."""
    scope = viewer.session.get_one(TriggerRow, job_id).scope
    later = select(TriggerRow.job_id).where(TriggerRow.scope == scope, TriggerRow.job_id > job_id)
    next_run = later.where(TRIGGER_KIND == "monitor").order_by(TriggerRow.job_id).limit(1)
    if end := viewer.session.scalar(next_run):
        later = later.where(TriggerRow.job_id < end)
    return job_list.listed(viewer, JobRow.id.in_(viewer.session.scalars(later).all()), MOST_SEARCHES)


def _builds(session: Session, job_id: int) -> list[tuple[Built, float]]:
    builds = select(TaskRow.result, TaskRow.finished - TaskRow.started).order_by(TaskRow.id)
    done = session.execute(builds.filter_by(job_id=job_id, queue="build", state="done"))
    return [(Built.model_validate(built), seconds or 0.0) for built, seconds in done]
