"""Explains a regression once it has been posted, and shrinks a long script. The results join its record."""

from sqlalchemy.orm import Session

from oddlane.bot.handlers import outages, regressions
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.stored_runs import StoredRun
from oddlane.bot.state.regressions import Regression
from oddlane.bot.state.triggers import DiagnosisTrigger
from oddlane.jobs.explain import Explanation
from oddlane.jobs.model import ScriptTest
from oddlane.jobs.queue.jobs import Job
from oddlane.jobs.queue.specs import Tool, ToolJob
from oddlane.jobs.reduce.result import Reduction

SECONDS = 300
"""For each tool. The monitor's next run waits for them."""
SHORT_LINES = 30


def start(stored: StoredRun, regression: Regression, hardware: str) -> None:
    request, change = regression.request, next(iter(regression.result.changes), None)
    if stored.run.dry_run or change is None or change.after.example.outcome != "fail":
        return
    test = request.test
    is_long = isinstance(test, ScriptTest) and len((test.source or "").splitlines()) > SHORT_LINES
    wanted: dict[Tool, bool] = {
        "explain": request.project.kernels,
        "reduce": is_long and not regression.finding,
    }
    for tool in filter(wanted.get, wanted):
        spec = ToolJob(
            kind=tool,
            variant=change.after.variant,
            base=change.before.variant,
            test=test,
            target=request.target,
            hardware=hardware or None,
            seconds=SECONDS,
        )
        stored.submit(spec, DiagnosisTrigger(run_id=stored.id, search_job=regression.job_id, tool=tool))


def job_moved(bot: Bot, session: Session, job: Job, trigger: DiagnosisTrigger) -> None:
    if not job.finished:
        return
    stored = StoredRun(session, trigger.run_id)
    match job.result:
        case Explanation(verdict="switch" | "no-switch"):
            regressions.amend(bot, stored, trigger.search_job, explanation=job.result)
        case Reduction(verdict="reduced"):
            regressions.amend(bot, stored, trigger.search_job, reduction=job.result)
    outages.after_run(bot, stored)
