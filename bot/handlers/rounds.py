"""A monitor run tests one revision, and decides what must be searched for.

One rule keeps it from falling silent: a failing case that ever passed is either tied to a regression, or
searched for from its last good revision. The search runs the test as it is now at both ends, so an edit, new
hardware, a force push and a withdrawn blame need no handling of their own.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

from sqlalchemy.orm import Session

from oddlane.bot.handlers import baselines, errands, findings, outages, searches
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.comparison import answered
from oddlane.bot.handlers.records import Record
from oddlane.bot.handlers.values import (
    Affected,
    Baseline,
    Ending,
    Finding,
    How,
    Known,
    Round,
    Search,
    Survey,
    Surveyed,
    Tested,
)
from oddlane.jobs.catalogue.compare import Difference, Direction, compare
from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.queue.jobs import Job
from oddlane.jobs.queue.work import CatalogueResult, CatalogueRun, CatalogueWork


def is_under_way(session: Session, track: str) -> bool:
    """A track has one round at a time, searches and all, so each starts from what the last one learned."""
    return bool(errands.within(session, track))


def begin(session: Session, round_: Round, work: CatalogueWork) -> Record:
    record = Record.begin(session, round_)
    record.submit(work, Survey(round_id=record.id))
    return record


def surveyed(bot: Bot, session: Session, job: Job, survey: Survey) -> None:
    record = Record(session, survey.round_id)
    if not job.finished:
        outages.while_waiting(bot, record, job)
        return
    if job.state == "done" and isinstance(job.result, CatalogueResult):
        surveys = [_take_run(bot, record, run) for run in job.result.runs]
    else:
        surveys = [Surveyed(hardware="", problem=job.problem or "It was cancelled.")]
    record.update(surveys=tuple(surveys))
    outages.after_news(bot, record)


def _take_run(bot: Bot, record: Record, run: CatalogueRun) -> Surveyed:
    session, round_, report, hardware = record.session, record.round, run.report, run.hardware
    if report is None or not answered(report):
        said = [run.unusable, *(result.detail for result in report.results)] if report else [run.unusable]
        return Surveyed(
            hardware=hardware, report=report, problem=next(filter(None, said), "Nothing could run.")
        )
    stored = baselines.load(session, round_, hardware)
    if stored is None and (replaced := baselines.replaced_by(session, round_, report)):
        old_hardware, stored = replaced
        if not round_.dry_run:
            baselines.move(session, round_, old_hardware, hardware)
            findings.move(session, round_.project, old_hardware, hardware)
    baseline = stored or Baseline(environment=report.environment)
    _judge_reverts(bot, record, hardware, report)
    differences = {each.after.key: each for each in compare(baseline.report, report)}
    news = _news(record, hardware, baseline, report, differences)
    # News keeps its old place in the baseline until a search has shown that it is no flake.
    searched = {each.after.key: each for search in news for each in search.differences}
    quiet = [each for each in report.results if each.key not in searched]
    baselines.adopt(session, round_, hardware, quiet, environment=report.environment)
    _end_what_passes(bot, record, hardware, [each for each in quiet if _is_fixed(differences.get(each.key))])
    for search in news:
        searches.start(bot, record, search)
    shown = {key: each for key, each in differences.items() if each.caveat is None} | searched
    return Surveyed(
        hardware=hardware,
        report=report,
        first=stored is None and not news,
        differences=tuple(shown.values()),
        unanswered=_unanswered(baseline, report),
    )


def _news(
    record: Record,
    hardware: str,
    baseline: Baseline,
    report: Report,
    differences: dict[tuple[str, str], Difference],
) -> list[Search]:
    """One search for the cases that changed since the same revision, and in the same way."""
    round_, together = record.round, defaultdict(list)
    reported, tied = (ask(record.session, round_, hardware) for ask in (findings.reported, findings.tied))
    known = {each.result.key: each for each in baseline.known}
    elsewhere = baselines.good_elsewhere(record.session, round_) if not known else {}
    for result in report.results:
        old, difference = known.get(result.key), differences.get(result.key)
        good, last = old.good if old else elsewhere.get(result.key, ()), old.at if old else baseline.at
        since, ever_passed = None, True
        if difference and _changed_its_answer(difference):
            since = _newest_before(round_, [last])
        elif _is_fixed(difference):
            # The fix of a failure that nobody was told of is no news.
            since = _newest_before(round_, [last]) if result.key in reported else None
        elif result.outcome == "fail" and result.key not in tied and (good or _is_new_or_edited(old, result)):
            since, ever_passed = _newest_before(round_, good or [last]), bool(good)
            difference = difference or _still_failing(result)
        if since and difference:
            together[since.end, ever_passed, _is_fixed(difference)].append(difference)
    return [
        Search(round_id=record.id, hardware=hardware, since=since, differences=tuple(group), ever_passed=ever)
        for (since, ever, _), group in together.items()
    ]


def _newest_before(round_: Round, revisions: Sequence[Tested | None]) -> Tested | None:
    """Between a revision and itself there is nothing to search."""
    not_before = {round_.at.revision, round_.at.commit, *round_.ahead} - {None}
    earlier = [each for each in revisions if each and not {each.revision, each.commit} & not_before]
    return earlier[-1] if earlier else None


def _changed_its_answer(difference: Difference) -> bool:
    """A habit that answers otherwise, or a failing case that fails with more of its parameters."""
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


def _judge_reverts(bot: Bot, record: Record, hardware: str, report: Report) -> None:
    """A revert puts a blame to the test."""
    outcomes = {(*each.key, hardware): each.outcome for each in report.results}
    verdicts: dict[str, How] = {"pass": "reverted", "fail": "outlived its revert"}
    for revert, (outcome, how) in product(record.round.reverts, verdicts.items()):

        def is_judged(
            finding: Finding, each: Affected, commit: str = revert.commit, seen: str = outcome
        ) -> bool:
            blames_it = finding.culprit is not None and finding.culprit.commit == commit
            return blames_it and outcomes.get(each.key) == seen

        commit = revert.by if how == "reverted" else None
        ending = Ending(how=how, project=record.round.project, revision=revert.by, commit=commit)
        findings.end(bot, record, ending, is_judged)


def _end_what_passes(bot: Bot, record: Record, hardware: str, results: Sequence[CaseResult]) -> None:
    """For those whose fix can't be searched for, as when a force push has dropped the last failure."""
    round_, keys = record.round, {(*each.key, hardware) for each in results}
    ending = Ending(
        how="passes", project=round_.project, revision=round_.at.revision, commit=round_.at.commit
    )
    findings.end(bot, record, ending, lambda _, each: each.key in keys)
