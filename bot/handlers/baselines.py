"""Stores each monitor's last result for each case, on each kind of worker."""

from collections.abc import Collection, Iterable
from typing import get_args

from sqlalchemy import select
from sqlalchemy.orm import Session

from oddlane.bot.state.monitors import Baseline, Known, MonitorKind, MonitorRun, Tested, monitor_name
from oddlane.bot.state.tables import BaselineRow
from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.queue.fleet import RECENT_SECONDS, live_workers

# The first pass is kept too, so that even a long force push leaves one.
RECENT_PASSES = 5


def load(session: Session, monitor_run: MonitorRun, hardware: str) -> Baseline | None:
    row = session.get(BaselineRow, (monitor_run.monitor_key, hardware))
    return Baseline.model_validate(row.baseline) if row else None


def adopt(
    session: Session,
    monitor_run: MonitorRun,
    hardware: str,
    results: Iterable[CaseResult],
    *,
    environment: dict[str, str] | None = None,
    never_passed: bool = False,
) -> None:
    """Records passes and failures. A case with neither keeps its older result and revision."""
    if monitor_run.dry_run:
        return
    baseline = load(session, monitor_run, hardware) or Baseline(environment={})
    known = {each.result.key: each for each in baseline.known}
    answers = [each for each in results if each.outcome in ("pass", "fail")]
    new_failure = any(each.outcome == "fail" and each.key not in known for each in answers)
    elsewhere = good_elsewhere(session, monitor_run) if new_failure and environment is None else {}
    for result in answers:
        good = known[result.key].passed if result.key in known else elsewhere.get(result.key, ())
        if result.outcome == "pass" and monitor_run.at not in good:
            good = (*good[:1], *(*good[1:], monitor_run.at)[-RECENT_PASSES:])
        slim = result.model_copy(update={"output": ""})
        known[result.key] = Known(result=slim, at=monitor_run.at, passed=() if never_passed else good)
    _save(session, monitor_run, hardware, environment or baseline.environment, known.values())


def add(
    session: Session,
    monitor_run: MonitorRun,
    hardware: str,
    result: CaseResult,
    at: Tested,
    environment: dict[str, str],
) -> None:
    """Starts a new case's record with one result, which may be from an earlier revision."""
    if monitor_run.dry_run:
        return
    baseline = load(session, monitor_run, hardware) or Baseline(environment=environment)
    others = [each for each in baseline.known if each.result.key != result.key]
    new = Known(result=result, at=at, passed=(at,) if result.outcome == "pass" else ())
    _save(session, monitor_run, hardware, baseline.environment, [*others, new])


def _save(
    session: Session,
    monitor_run: MonitorRun,
    hardware: str,
    environment: dict[str, str],
    known: Iterable[Known],
) -> None:
    stored = Baseline(environment=environment, known=tuple(known), at=monitor_run.at).model_dump(mode="json")
    session.merge(BaselineRow(monitor_key=monitor_run.monitor_key, hardware=hardware, baseline=stored))
    session.flush()


def latest_results(session: Session, project: str) -> list[CaseResult]:
    return [each.result for _, baseline in _of_project(session, project) for each in baseline.known]


def good_elsewhere(session: Session, monitor_run: MonitorRun) -> dict[tuple[str, str], tuple[Tested, ...]]:
    """Where the project's other baselines saw each case pass, for starting a new baseline."""
    every = (each for _, baseline in _of_project(session, monitor_run.project) for each in baseline.known)
    return {each.result.key: each.passed for each in every if each.passed}


def replaced_by(session: Session, monitor_run: MonitorRun, report: Report) -> tuple[str, Baseline] | None:
    """Finds the baseline of hardware that has left the fleet, and that this report's hardware replaces."""
    offered = {each for one in live_workers(session, RECENT_SECONDS) for each in (one.cpu, one.gpu)}
    for row, baseline in _of_project(session, monitor_run.project):
        alike = _is_a_cpu(baseline.environment) == _is_a_cpu(report.environment)
        if row.monitor_key == monitor_run.monitor_key and row.hardware not in offered and alike:
            return row.hardware, baseline
    return None


def move(session: Session, monitor_run: MonitorRun, old_hardware: str, hardware: str) -> None:
    session.get_one(BaselineRow, (monitor_run.monitor_key, old_hardware)).hardware = hardware
    session.flush()


def commits(session: Session, project: str) -> set[str]:
    """Every commit that a search might start from."""
    every = (each for _, baseline in _of_project(session, project) for each in baseline.known)
    return {at.commit for each in every for at in (each.at, *each.passed) if at and at.commit}


def forget(session: Session, project: str, dropped: Collection[str]) -> None:
    """Removes the commits that a force push dropped, so that no search starts from one."""

    def kept(at: Tested | None) -> Tested | None:
        return None if at is None or at.commit in dropped else at

    for row, baseline in _of_project(session, project):
        known = tuple(
            Known(result=each.result, at=kept(each.at), passed=tuple(filter(kept, each.passed)))
            for each in baseline.known
        )
        updated = Baseline(environment=baseline.environment, known=known, at=kept(baseline.at))
        row.baseline = updated.model_dump(mode="json")


def _is_a_cpu(environment: dict[str, str]) -> bool:
    return environment.get("device", "cpu") == "cpu"


def _of_project(session: Session, project: str) -> list[tuple[BaselineRow, Baseline]]:
    monitor_keys = [monitor_name(kind, project) for kind in get_args(MonitorKind)]
    rows = (
        select(BaselineRow).where(BaselineRow.monitor_key.in_(monitor_keys)).order_by(BaselineRow.monitor_key)
    )
    return [(row, Baseline.model_validate(row.baseline)) for row in session.scalars(rows)]
