"""What each monitor last knew of each case, on each kind of runner."""

from collections.abc import Collection, Iterable
from typing import get_args

from sqlalchemy import select
from sqlalchemy.orm import Session

from oddlane.bot.handlers.tables import BaselineRow
from oddlane.bot.handlers.values import Baseline, Flow, Known, Round, Tested, track_of
from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.queue.fleet import RECENT_SECONDS, live_runners

# The first pass is kept too, so that even a long force push leaves one.
RECENT_PASSES = 5


def load(session: Session, round_: Round, hardware: str) -> Baseline | None:
    row = session.get(BaselineRow, (round_.track, hardware))
    return Baseline.model_validate(row.baseline) if row else None


def adopt(
    session: Session,
    round_: Round,
    hardware: str,
    results: Iterable[CaseResult],
    *,
    environment: dict[str, str] | None = None,
    never_passed: bool = False,
) -> None:
    """Only a pass or a failure is an answer. What gave none keeps its older one, and its revision."""
    if round_.dry_run:
        return
    baseline = load(session, round_, hardware) or Baseline(environment={})
    known = {each.result.key: each for each in baseline.known}
    answers = [each for each in results if each.outcome in ("pass", "fail")]
    new_failure = any(each.outcome == "fail" and each.key not in known for each in answers)
    elsewhere = good_elsewhere(session, round_) if new_failure and environment is None else {}
    for result in answers:
        good = known[result.key].good if result.key in known else elsewhere.get(result.key, ())
        if result.outcome == "pass" and round_.at not in good:
            good = (*good[:1], *(*good[1:], round_.at)[-RECENT_PASSES:])
        slim = result.model_copy(update={"output": ""})
        known[result.key] = Known(result=slim, at=round_.at, passed=() if never_passed else good)
    updated = Baseline(
        environment=environment or baseline.environment, known=tuple(known.values()), at=round_.at
    )
    session.merge(
        BaselineRow(track=round_.track, hardware=hardware, baseline=updated.model_dump(mode="json"))
    )
    session.flush()


def good_elsewhere(session: Session, round_: Round) -> dict[tuple[str, str], tuple[Tested, ...]]:
    """For a baseline that is just starting: where the project's other baselines saw each case pass."""
    every = (each for _, baseline in _of_project(session, round_.project) for each in baseline.known)
    return {each.result.key: each.good for each in every if each.good}


def replaced_by(session: Session, round_: Round, report: Report) -> tuple[str, Baseline] | None:
    """The hardware, with its baseline, that no runner has any more and that this report's stands in for."""
    offered = {each for one in live_runners(session, RECENT_SECONDS) for each in (one.cpu, one.gpu)}
    for row, baseline in _of_project(session, round_.project):
        alike = _is_a_cpu(baseline.environment) == _is_a_cpu(report.environment)
        if row.track == round_.track and row.hardware not in offered and alike:
            return row.hardware, baseline
    return None


def move(session: Session, round_: Round, old_hardware: str, hardware: str) -> None:
    session.get_one(BaselineRow, (round_.track, old_hardware)).hardware = hardware
    session.flush()


def commits(session: Session, project: str) -> set[str]:
    """Every commit that a search might start from."""
    every = (each for _, baseline in _of_project(session, project) for each in baseline.known)
    return {at.commit for each in every for at in (each.at, *each.passed) if at and at.commit}


def forget(session: Session, project: str, dropped: Collection[str]) -> None:
    """After a force push, no search may start from a commit that has left the branch."""

    def kept(at: Tested | None) -> Tested | None:
        return None if at is None or at.commit in dropped else at

    for row, baseline in _of_project(session, project):
        known = tuple(
            Known(result=each.result, at=kept(each.at), passed=tuple(filter(kept, each.good)))
            for each in baseline.known
        )
        updated = Baseline(environment=baseline.environment, known=known, at=kept(baseline.at))
        row.baseline = updated.model_dump(mode="json")


def _is_a_cpu(environment: dict[str, str]) -> bool:
    return environment.get("device", "cpu") == "cpu"


def _of_project(session: Session, project: str) -> list[tuple[BaselineRow, Baseline]]:
    tracks = [track_of(flow, project) for flow in get_args(Flow)]
    rows = select(BaselineRow).where(BaselineRow.track.in_(tracks)).order_by(BaselineRow.track)
    return [(row, Baseline.model_validate(row.baseline)) for row in session.scalars(rows)]
