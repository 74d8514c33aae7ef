"""A monitor run tests one revision, and decides what must be searched for.

One rule ensures that no failure is missed: a failing case that ever passed is either part of a regression,
or searched for from its last good revision. The search runs the current test at both ends, so an edit, new
hardware, a force push and a withdrawn blame need no handling of their own.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

from sqlalchemy.orm import Session

from oddlane.bot.handlers import baselines, fuzzing, outages, regressions, searches, triggers
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.stored_runs import StoredRun
from oddlane.bot.state.monitors import Baseline, HardwareResult, Known, MonitorRun, Tested
from oddlane.bot.state.regressions import Affected, Ending, How, Regression
from oddlane.bot.state.triggers import MonitorTrigger, SearchTrigger
from oddlane.jobs.catalogue.compare import Difference, Direction, compare
from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.queue.comparison import answered
from oddlane.jobs.queue.jobs import Job
from oddlane.jobs.queue.specs import CatalogueJob, CatalogueResult, CatalogueRun


def is_under_way(session: Session, monitor_key: str) -> bool:
    """A monitor has one run at a time, searches included, so each starts from the last one's baseline."""
    return bool(triggers.within(session, monitor_key))


def begin(session: Session, monitor_run: MonitorRun, spec: CatalogueJob) -> StoredRun:
    stored = StoredRun.begin(session, monitor_run)
    if spec.select is None and not (spec.scripts or spec.pinned):
        fuzzing.start(stored)
    else:
        stored.submit(spec, MonitorTrigger(run_id=stored.id))
    return stored


def suite_moved(bot: Bot, session: Session, job: Job, suite_run: MonitorTrigger) -> None:
    stored = StoredRun(session, suite_run.run_id)
    if not job.finished:
        outages.while_waiting(bot, stored, job)
        return
    if job.state == "done" and isinstance(job.result, CatalogueResult):
        results = [_take_run(bot, stored, run) for run in job.result.runs]
    else:
        results = [HardwareResult(hardware="", problem=job.problem or "It was cancelled.")]
    stored.update(results=tuple(results))
    if not all(each.problem for each in results):
        fuzzing.start(stored)
    outages.after_run(bot, stored)


def _take_run(bot: Bot, stored: StoredRun, run: CatalogueRun) -> HardwareResult:
    session, monitor_run, report, hardware = stored.session, stored.run, run.report, run.hardware
    if report is None or not answered(report):
        said = [run.unusable, *(result.detail for result in report.results)] if report else [run.unusable]
        return HardwareResult(
            hardware=hardware, report=report, problem=next(filter(None, said), "Nothing could run.")
        )
    earlier = baselines.load(session, monitor_run, hardware)
    if earlier is None and (replaced := baselines.replaced_by(session, monitor_run, report)):
        old_hardware, earlier = replaced
        if not monitor_run.dry_run:
            baselines.move(session, monitor_run, old_hardware, hardware)
            regressions.move(session, monitor_run.project, old_hardware, hardware)
    baseline = earlier or Baseline(environment=report.environment)
    _judge_reverts(bot, stored, hardware, report)
    differences = {each.after.key: each for each in compare(baseline.report, report)}
    news = _searches_for(stored, hardware, baseline, report, differences)
    # A changed result enters the baseline only when a search has shown that it is no flake.
    searched = {each.after.key: each for search in news for each in search.differences}
    quiet = [each for each in report.results if each.key not in searched]
    baselines.adopt(session, monitor_run, hardware, quiet, environment=report.environment)
    _end_what_passes(bot, stored, hardware, [each for each in quiet if _is_fixed(differences.get(each.key))])
    for search in news:
        searches.start(bot, stored, search)
    shown = {key: each for key, each in differences.items() if each.caveat is None} | searched
    return HardwareResult(
        hardware=hardware,
        report=report,
        first=earlier is None and not news,
        differences=tuple(shown.values()),
        unanswered=_unanswered(baseline, report),
    )


def _searches_for(
    stored: StoredRun,
    hardware: str,
    baseline: Baseline,
    report: Report,
    differences: dict[tuple[str, str], Difference],
) -> list[SearchTrigger]:
    """Groups the changed cases into searches, by their last good revision and their direction."""
    monitor_run, together = stored.run, defaultdict(list)
    reported, tied = (
        ask(stored.session, monitor_run, hardware) for ask in (regressions.reported, regressions.tied)
    )
    known = {each.result.key: each for each in baseline.known}
    elsewhere = baselines.good_elsewhere(stored.session, monitor_run) if not known else {}
    for result in report.results:
        old, difference = known.get(result.key), differences.get(result.key)
        good, last = old.passed if old else elsewhere.get(result.key, ()), old.at if old else baseline.at
        since, ever_passed = None, True
        if difference and _changed_its_result(difference):
            since = _newest_before(monitor_run, [last])
        elif _is_fixed(difference):
            # A fix is searched for only if its regression was reported.
            since = _newest_before(monitor_run, [last]) if result.key in reported else None
        elif result.outcome == "fail" and result.key not in tied and (good or _is_new_or_edited(old, result)):
            since, ever_passed = _newest_before(monitor_run, good or [last]), bool(good)
            difference = difference or _still_failing(result)
        if since and difference:
            together[since.end, ever_passed, _is_fixed(difference)].append(difference)
    return [
        SearchTrigger(
            run_id=stored.id, hardware=hardware, since=since, differences=tuple(group), ever_passed=ever
        )
        for (since, ever, _), group in together.items()
    ]


def _newest_before(monitor_run: MonitorRun, revisions: Sequence[Tested | None]) -> Tested | None:
    """The newest of these revisions that is older than the tested one."""
    not_before = {monitor_run.at.revision, monitor_run.at.commit, *monitor_run.ahead} - {None}
    earlier = [each for each in revisions if each and not {each.revision, each.commit} & not_before]
    return earlier[-1] if earlier else None


def _changed_its_result(difference: Difference) -> bool:
    """Whether a habit's value changed, or a failing case now fails with more of its parameters."""
    before, after = difference.before, difference.after
    same_outcome = before is not None and before.outcome == after.outcome
    return same_outcome and difference.caveat is None and difference.direction in ("regressed", "drifted")


def _is_fixed(difference: Difference | None) -> bool:
    return difference is not None and difference.direction == "fixed"


def _is_new_or_edited(old: Known | None, result: CaseResult) -> bool:
    return old is None or old.result.case_hash != result.case_hash


def _still_failing(result: CaseResult) -> Difference:
    direction: Direction = "regressed" if result.kind == "promise" else "drifted"
    return Difference(direction=direction, before=None, after=result)


def _unanswered(baseline: Baseline, report: Report) -> dict[str, str]:
    before = answered(baseline.report)
    silent = {
        " on ".join(filter(None, each.key)): each.detail
        for each in report.results
        if each.outcome == "error" or (each.outcome == "unsupported" and each.key in before)
    }
    targets = {target for _, target in before}
    return silent | {f"the target {name}": why for name, why in report.unavailable.items() if name in targets}


def _judge_reverts(bot: Bot, stored: StoredRun, hardware: str, report: Report) -> None:
    """Ends each regression whose culprit was reverted: as reverted if it passes, or else as withdrawn."""
    outcomes = {(*each.key, hardware): each.outcome for each in report.results}
    verdicts: dict[str, How] = {"pass": "reverted", "fail": "outlived its revert"}
    for revert, (outcome, how) in product(stored.run.reverts, verdicts.items()):

        def is_judged(
            regression: Regression, each: Affected, commit: str = revert.commit, seen: str = outcome
        ) -> bool:
            blames_it = regression.culprit is not None and regression.culprit.commit == commit
            return blames_it and outcomes.get(each.key) == seen

        commit = revert.by if how == "reverted" else None
        ending = Ending(how=how, project=stored.run.project, revision=revert.by, commit=commit)
        regressions.end(bot, stored, ending, is_judged)


def _end_what_passes(bot: Bot, stored: StoredRun, hardware: str, results: Sequence[CaseResult]) -> None:
    """Ends regressions whose fix can't be searched for, as after a force push dropped the last failure."""
    monitor_run, keys = stored.run, {(*each.key, hardware) for each in results}
    ending = Ending(
        how="passes",
        project=monitor_run.project,
        revision=monitor_run.at.revision,
        commit=monitor_run.at.commit,
    )
    regressions.end(bot, stored, ending, lambda _, each: each.key in keys)
