"""Stores the fuzzer's findings, which run with their project's cases from then on."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from oddlane.bot.state.tables import FindingRow
from oddlane.jobs.catalogue.report import CaseResult
from oddlane.jobs.queue.specs import Found
from oddlane.jobs.store.queue import QueueName
from oddlane.repro.fuzz.task import Cause


def of_project(session: Session, project: str) -> list[Found]:
    stored = select(FindingRow.found).filter_by(project=project).order_by(FindingRow.name)
    return [Found.model_validate(each) for each in session.scalars(stored)]


def store(session: Session, project: str, found: Found) -> None:
    session.merge(FindingRow(project=project, name=found.name, found=found.model_dump(mode="json")))


def known_causes(
    session: Session, project: str, latest: Iterable[CaseResult]
) -> dict[QueueName, tuple[Cause, ...]]:
    """Lists the causes that the fuzzer should skip. A fixed one is left out, or it would hide its like."""
    outcomes = defaultdict(set)
    for result in latest:
        outcomes[result.case].add(result.outcome)
    causes: dict[QueueName, tuple[Cause, ...]] = defaultdict(tuple)
    for each in of_project(session, project):
        if outcomes[each.name] != {"pass"}:
            causes[each.where.queue] += (each.finding.cause,)
    return dict(causes)
