"""Finds where a monitor run's differences came from.

Cases that changed in the same range share one bisection. That they appeared together doesn't prove one cause,
so the others are then run on both sides of what it found: those that flip there join its report, and the rest
get the next search. A search that needs builds has its range posted before it ends.
"""

import logging
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from oddlane.bot import requests
from oddlane.bot.handlers import baselines, diagnosis, outages, regressions, triggers
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.stored_runs import StoredRun
from oddlane.bot.handlers.suite import Suite
from oddlane.bot.state.monitors import MonitorRun, NotCovered, SearchOutcome
from oddlane.bot.state.regressions import Ending
from oddlane.bot.state.triggers import ConfirmationTrigger, SearchTrigger
from oddlane.jobs.bisect.request import Budget
from oddlane.jobs.bisect.result import Note, Result
from oddlane.jobs.catalogue.compare import Difference
from oddlane.jobs.errors import UsageError
from oddlane.jobs.queue.comparison import comparison_of
from oddlane.jobs.queue.jobs import Job
from oddlane.jobs.queue.specs import BisectionJob, CatalogueResult
from oddlane.jobs.store.queue import TaskRow

log = logging.getLogger(__name__)


def start(bot: Bot, stored: StoredRun, search: SearchTrigger) -> None:
    if not search.differences:
        return
    # A promise that went from right to wrong makes the plainest search, and the best headline.
    ordered = sorted(
        search.differences, key=lambda each: (each.after.kind != "promise", _keeps_its_outcome(each))
    )
    search, first = _for(search, ordered), ordered[0].after
    # Builds would hold up the next commits for hours, for what the next wheel will cover anyway.
    budget = Budget(builds=0) if stored.run.not_covered else Budget()
    try:
        suite = _suite(bot, stored)
        request = requests.bisection(
            bot.settings,
            suite.project,
            suite.test(first.case),
            target=first.target,
            good=search.since,
            bad=stored.run.at.end,
            seen_on_wheels=True,
            budget=budget,
        )
    except UsageError as error:
        log.warning("%s is not bisected: %s", first.case, error)
        start(bot, stored, _for(search, ordered[1:]))
    else:
        stored.submit(BisectionJob(request=request, hardware=search.hardware or None), search)


def search_moved(bot: Bot, session: Session, job: Job, search: SearchTrigger) -> None:
    stored = StoredRun(session, search.run_id)
    first, *others = search.differences
    if not job.finished:
        # Only for wheels: with commits, the early issue would always replace the culprit's comment.
        is_a_wheel = stored.run.at.level != "commit"
        if is_a_wheel and is_building(session, job) and first.direction != "fixed":
            regressions.report(
                bot, stored, _outcome(stored, job, search, search.differences), provisional=True
            )
    elif job.state != "done":
        _conclude(bot, stored, job, search, search.differences)
    elif not (others and _result(job).changes and _rerun_the_others(bot, stored, job, search)):
        _conclude(bot, stored, job, search, [first])


def is_building(session: Session, job: Job) -> bool:
    """Whether the search has a range and has gone on to builds, which may take hours."""
    if not (isinstance(job.result, Result) and job.result.changes):
        return False
    return session.scalar(select(TaskRow.id).filter_by(job_id=job.id, queue="build").limit(1)) is not None


def confirmation_moved(bot: Bot, session: Session, job: Job, confirmation: ConfirmationTrigger) -> None:
    if not job.finished:
        return
    search = confirmation.search
    seen = comparison_of(job.result).differences if isinstance(job.result, CatalogueResult) else ()
    flipped = {(each.after.key, each.direction) for each in seen if job.state == "done"}
    first, *others = search.differences
    together = [first, *(each for each in others if (each.after.key, each.direction) in flipped)]
    found = triggers.job_of(session, confirmation.search_job)
    _conclude(bot, StoredRun(session, search.run_id), found, search, together)


def _rerun_the_others(bot: Bot, stored: StoredRun, job: Job, search: SearchTrigger) -> bool:
    change, others = _result(job).changes[0], [each.after for each in search.differences[1:]]
    try:
        spec = _suite(bot, stored).rerun(others, change.before.variant, change.after.variant)
    except UsageError:
        return False
    pinned = spec.model_copy(update={"hardware": search.hardware or None})
    stored.submit(pinned, ConfirmationTrigger(search=search, search_job=job.id))
    return True


def _outcome(
    stored: StoredRun, job: Job, search: SearchTrigger, together: Sequence[Difference]
) -> SearchOutcome:
    assert isinstance(job.spec, BisectionJob)
    result, left = _result(job), stored.run.not_covered
    return SearchOutcome(
        job_id=job.id,
        hardware=search.hardware,
        differences=tuple(together),
        request=job.spec.request.model_copy(update={"target": together[0].after.target or None}),
        result=result,
        awaits_a_wheel=left is not None
        and together[0].direction != "fixed"
        and _may_be_a_mismatch(result, left),
    )


def _conclude(
    bot: Bot, stored: StoredRun, job: Job, search: SearchTrigger, together: Sequence[Difference]
) -> None:
    done, results = _outcome(stored, job, search, together), [each.after for each in together]
    stored.update(searches=(*stored.run.searches, done))
    session, monitor_run, hardware = stored.session, stored.run, search.hardware
    keys, interrupted = {(*each.key, hardware) for each in results}, done.interruption is not None
    if together[0].direction == "fixed":
        if done.stands or interrupted:
            baselines.adopt(session, monitor_run, hardware, results)
            regressions.end(bot, stored, _ending(done, search, monitor_run), lambda _, each: each.key in keys)
    elif done.awaits_a_wheel:
        pass  # The baseline stays as it is, and the outage issue lists the cases.
    elif (done.stands or interrupted) and _shows_a_change(done, search):
        baselines.adopt(session, monitor_run, hardware, results)
        reported = regressions.report(bot, stored, done, provisional=interrupted)
        if reported.job_id == job.id and not interrupted:
            diagnosis.start(stored, reported, hardware)
    else:
        if done.stands:
            baselines.adopt(session, monitor_run, hardware, results, never_passed=True)
        ending = Ending(how="not confirmed", project=monitor_run.project, revision=monitor_run.at.revision)
        regressions.end(
            bot, stored, ending, lambda regression, each: regression.provisional and each.key in keys
        )
    start(bot, stored, _for(search, [each for each in search.differences if each not in together]))
    outages.after_run(bot, stored)


def _may_be_a_mismatch(result: Result, left: NotCovered) -> bool:
    if not result.changes:
        return result.verdict == "unable"
    change = result.changes[0]
    is_a_lead = any(each.why == "lead" for each in change.suspects)
    return change.culprit is None and (is_a_lead or not set(change.candidates).isdisjoint(left.commits))


def _shows_a_change(done: SearchOutcome, search: SearchTrigger) -> bool:
    """Whether there is a change to report. A pass and then a failure count, even with no narrower range."""
    if done.result.changes:
        return True
    return done.result.verdict != "no-change" and search.ever_passed and not done.is_caused_by_the_test


def _result(job: Job) -> Result:
    """The job's result. If the job failed, the range that it had reached, or else its two ends."""
    result = job.result if isinstance(job.result, Result) else Result(verdict="unable")
    if job.state == "done":
        return result
    # A refusal, as when a nightly has left the index, is final. A machine's failure is retried.
    why = Note(kind="untestable" if job.refused else "machine", detail=job.problem or "It was cancelled.")
    changes = tuple(each if each.culprit else each.stopped() for each in result.changes)
    return result.model_copy(update={"changes": changes, "notes": (why,) if job.finished else ()})


def _ending(done: SearchOutcome, search: SearchTrigger, monitor_run: MonitorRun) -> Ending:
    result, project, commit = done.result, monitor_run.project, monitor_run.at.commit
    if result.verdict == "no-change":
        # It passes now at the very revision where it was seen to fail.
        return Ending(how="not reproduced", project=project, revision=search.since.revision)
    if culprit := result.changes[0].culprit if result.changes else None:
        commit = culprit.commit if culprit.project == project else commit
        return Ending(how="fixed", project=culprit.project, revision=culprit.commit, commit=commit)
    return Ending(how="passes", project=project, revision=monitor_run.at.revision, commit=commit)


def _keeps_its_outcome(difference: Difference) -> bool:
    return difference.before is not None and difference.before.outcome == difference.after.outcome


def _for(search: SearchTrigger, differences: Sequence[Difference]) -> SearchTrigger:
    return search.model_copy(update={"differences": tuple(differences)})


def _suite(bot: Bot, stored: StoredRun) -> Suite:
    return Suite(bot, bot.settings.project(stored.run.project), [each.found for each in stored.run.findings])
