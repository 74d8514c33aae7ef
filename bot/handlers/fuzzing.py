"""Fuzzes after a nightly run's cases, and tries each new finding on earlier revisions.

One that passes on any of them enters the baseline with that pass, and is searched for like any failing case.
Any other is recorded as an old fault, with no post. Either way its script joins the project's cases.
"""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy.orm import Session

from oddlane.bot.handlers import baselines, findings, outages, regressions, searches
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.stored_runs import StoredRun
from oddlane.bot.state.monitors import Earlier, Tested, TriedFinding
from oddlane.bot.state.triggers import FuzzTrigger, SearchTrigger
from oddlane.jobs.catalogue.compare import Difference
from oddlane.jobs.catalogue.report import CaseResult
from oddlane.jobs.queue.jobs import Job
from oddlane.jobs.queue.specs import CatalogueResult, Found, FuzzResult


def start(stored: StoredRun) -> None:
    """Submits the run's fuzz job, if it has one. The results of its cases say which findings are fixed."""
    if fuzzing := stored.run.fuzzing:
        latest = [each for seen in stored.run.results if seen.report for each in seen.report.results]
        known = findings.known_causes(stored.session, stored.run.project, latest)
        stored.submit(fuzzing.spec.model_copy(update={"known": known}), FuzzTrigger(run_id=stored.id))


def job_moved(bot: Bot, session: Session, job: Job, trigger: FuzzTrigger) -> None:
    stored = StoredRun(session, trigger.run_id)
    if not job.finished:
        outages.while_waiting(bot, stored, job)
        return
    fuzzing = stored.run.fuzzing
    assert fuzzing
    if job.state == "done" and isinstance(result := job.result, FuzzResult):
        tried = [each for found in result.found if (each := _tried(found, result.trials, fuzzing.earlier))]
        problem = "" if result.programs else next(iter(result.problems), "No program was run.")
        seen = {"programs": sum(result.programs.values()), "findings": tuple(tried), "problem": problem}
        stored.update(fuzzing=fuzzing.model_copy(update=seen))
        _record(bot, stored, job.id, tried, result.trials)
    else:
        stored.update(fuzzing=fuzzing.model_copy(update={"problem": job.problem or "It was cancelled."}))
    outages.after_run(bot, stored)


def _tried(found: Found, trials: CatalogueResult, earlier: Sequence[Tested]) -> TriedFinding | None:
    """Pairs a finding with its reruns. None if it didn't fail again or a machine failed."""
    results: dict[int, CaseResult] = {
        run.variant: result.model_copy(update={"output": ""})
        for run in trials.runs
        if run.report
        for result in run.report.results
        if result.case == found.name
    }
    if (now := results.get(len(earlier))) is None or now.outcome != "fail":
        return None
    if any(each.outcome == "error" for each in results.values()):
        return None
    before = tuple(Earlier(at=at, result=results.get(place)) for place, at in enumerate(earlier))
    return TriedFinding(found=found, result=now, earlier=before)


def _record(
    bot: Bot, stored: StoredRun, job_id: int, tried: Sequence[TriedFinding], trials: CatalogueResult
) -> None:
    session, monitor_run = stored.session, stored.run
    machines = {run.hardware: run.report.environment for run in trials.runs if run.report}
    together: dict[tuple[str, Tested], list[Difference]] = defaultdict(list)
    for each in tried:
        if not monitor_run.dry_run:
            findings.store(session, monitor_run.project, each.found)
        at, result = (good.at, good.result) if (good := each.last_good) else (monitor_run.at, each.result)
        assert result
        baselines.add(session, monitor_run, each.hardware, result, at, machines[each.hardware])
        if good:
            together[each.hardware, good.at].append(each.difference)
        else:
            regressions.record_old(bot, stored, job_id, each)
    for (hardware, since), group in together.items():
        search = SearchTrigger(run_id=stored.id, hardware=hardware, since=since.end, differences=tuple(group))
        searches.start(bot, stored, search)
