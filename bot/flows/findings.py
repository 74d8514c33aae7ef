"""A finding has one post for all its life: it grows as more cases are tied to it, and says how it ended."""

import logging
import time
from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.flows.bot import Bot
from bot.flows.records import Record
from bot.flows.tables import FindingRow
from bot.flows.values import Affected, CaseOnHardware, Ending, Finding, Searched
from bot.flows.visibility import findings_home, is_public
from bot.github import outbox
from bot.github.posts import Comment, Issue
from bot.reports.comments import findings as wording
from jobs.data import digest

log = logging.getLogger(__name__)


def open_in(session: Session, project: str) -> dict[str, Finding]:
    rows = session.scalars(select(FindingRow).filter_by(open=True).order_by(FindingRow.id))
    found = {row.key: Finding.model_validate(row.finding) for row in rows}
    return {key: finding for key, finding in found.items() if finding.request.project.name == project}


def still_failing(session: Session, project: str) -> set[CaseOnHardware]:
    found = open_in(session, project).values()
    return {each.key for finding in found for each in finding.affected if each.ending is None}


def report(bot: Bot, record: Record, done: Searched) -> None:
    affected = tuple(Affected(difference=each, hardware=done.hardware) for each in done.differences)
    finding = Finding(
        flow=record.round.flow,
        job_id=done.job_id,
        request=done.request,
        result=done.result,
        affected=affected,
    )
    key, earlier = _place(record.session, finding)
    if earlier and earlier.open:
        # Seen again: by the other track, on other hardware, or through another case.
        merged = {each.key: each for each in (*earlier.affected, *affected)}
        finding = earlier.model_copy(update={"affected": tuple(merged.values())})
    _keep(bot, record, key, finding)


def end(
    bot: Bot,
    record: Record,
    ending: Ending,
    cases: Collection[CaseOnHardware] | None,
    culprit: str | None = None,
) -> None:
    """Ends these cases, or all, in every open finding or in the one that blames `culprit`."""
    for key, finding in open_in(record.session, record.round.project).items():
        if culprit is not None and culprit != (finding.culprit and finding.culprit.commit):
            continue
        affected = tuple(
            each
            if each.ending or not (cases is None or each.key in cases)
            else each.model_copy(update={"ending": ending})
            for each in finding.affected
        )
        if affected != finding.affected:
            _keep(bot, record, key, finding.model_copy(update={"affected": affected}))


def _place(session: Session, finding: Finding) -> tuple[str, Finding | None]:
    """Its key, and what is there already. A pull request that lands again gets its old comment back."""
    culprit = finding.culprit
    if culprit is None:
        changes, request = finding.result.changes, finding.request
        ends = (
            (changes[0].path[-1].before, changes[0].path[-1].after) if changes else (request.good.revision,)
        )
        key = f"finding-{digest(request.project.name, *ends)}"
        return key, _stored(session, key)
    # Projects may share a culprit, through a pin or a fork, and must not share its post.
    project = finding.request.project.name
    key = f"finding-{digest(project)[:8]}-{culprit.commit}"
    if (earlier := _stored(session, key)) or culprit.pull_request is None:
        return key, earlier
    shared = f"finding-{digest(*dict.fromkeys([culprit.project, project]))[:8]}-{culprit.pull_request}"
    earlier = _stored(session, shared)
    taken = earlier and earlier.open and earlier.culprit and earlier.culprit.commit != culprit.commit
    return (key, None) if taken else (shared, earlier)


def _stored(session: Session, key: str) -> Finding | None:
    stored = session.scalar(select(FindingRow.finding).filter_by(key=key))
    return None if stored is None else Finding.model_validate(stored)


def _keep(bot: Bot, record: Record, key: str, finding: Finding) -> None:
    session, post = record.session, _post(bot, record.session, finding)
    log.info("%s", wording.title(finding))
    if post:
        record.update(posts=record.round.posts | {key: post})
    if record.round.dry_run:
        return
    row = session.scalar(select(FindingRow).filter_by(key=key)) or FindingRow(key=key)
    row.open, row.changed, row.finding = finding.open, time.time(), finding.model_dump(mode="json")
    session.add(row)
    if post:
        outbox.put(session, key, post)


def _post(bot: Bot, session: Session, finding: Finding) -> Comment | Issue | None:
    marker, body = wording.marker(finding), wording.body(finding, page=bot.page_of(finding.job_id))
    project = finding.request.project.name
    home = findings_home(bot, session, project)
    if home is None:
        return None
    issue = Issue(repository=home, marker=marker, title=wording.title(finding), body=body)
    culprit = finding.culprit
    table = bot.table(culprit.project) if culprit else None
    if not (culprit and culprit.pull_request and table and table.repository and table.comment_on_culprits):
        return issue
    if culprit.project != project and not is_public(bot, session, project):
        return issue
    return Comment(
        repository=table.repository,
        number=culprit.pull_request,
        marker=marker,
        body=body,
        only_to_correct=not finding.open,
        otherwise=issue,
    )
