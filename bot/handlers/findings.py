"""A regression has one post for all its life: it grows as cases are tied to it, and says how it ended."""

import logging
import time
from collections.abc import Callable, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from oddlane.bot.github import outbox
from oddlane.bot.github.posts import Comment, Issue
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.records import Record
from oddlane.bot.handlers.tables import FindingRow
from oddlane.bot.handlers.values import Affected, Ending, Finding, Round, Searched
from oddlane.bot.handlers.visibility import findings_home, is_public, may_stay_in
from oddlane.bot.reports.comments import findings as wording
from oddlane.jobs.data import digest

# Of those that have ended, only so many can still matter: to a wheel that lacks the fix, or to a revert.
RECENTLY_ENDED = 30

log = logging.getLogger(__name__)


def open_in(session: Session, project: str) -> dict[str, Finding]:
    return _found(session, project, is_open=True)


def recent_in(session: Session, project: str) -> list[Finding]:
    """The open ones, and those that ended last."""
    return [*open_in(session, project).values(), *_found(session, project, is_open=False).values()]


def reported(session: Session, round_: Round, hardware: str) -> set[tuple[str, str]]:
    """The cases of the open regressions that the tested revision contains."""
    return {
        each.difference.after.key
        for finding in open_in(session, round_.project).values()
        for each in finding.affected
        if each.hardware == hardware and each.ending is None and finding.commit not in round_.ahead
    }


def tied(session: Session, round_: Round, hardware: str) -> set[tuple[str, str]]:
    """The cases whose failure needs no search: the tested revision has a regression, and not yet its fix."""
    return {
        each.difference.after.key
        for finding in recent_in(session, round_.project)
        if finding.commit not in round_.ahead and not (finding.provisional and finding.flow == round_.flow)
        for each in finding.affected
        if each.hardware == hardware and each.difference.after.outcome == "fail"
        if each.ending is None or each.ending.commit in round_.ahead
    }


def report(bot: Bot, record: Record, done: Searched, *, provisional: bool) -> None:
    round_, still_open = record.round, open_in(record.session, record.round.project)
    affected = tuple(Affected(difference=each, hardware=done.hardware) for each in done.differences)
    finding = Finding(
        flow=round_.flow,
        job_id=done.job_id,
        request=done.request,
        result=done.result,
        affected=affected,
        seen_at=round_.at.commit,
        not_covered=round_.not_covered,
        provisional=provisional,
    )
    keys = {each.key for each in affected}
    posted_early = [
        key
        for key, other in still_open.items()
        if other.provisional and any(each.key in keys and not each.ending for each in other.affected)
    ]
    # Seen again: by another monitor, on other hardware, or through another case.
    same = [key for key, other in still_open.items() if _cause(other) == _cause(finding)]
    key = next(iter([*(each for each in same if each not in posted_early), *posted_early]), None)
    if key is None:
        key = _new_key(finding, taken=list(still_open))
    elif key in posted_early:
        others = [each for each in still_open[key].affected if each.hardware != done.hardware]
        finding = finding.model_copy(update={"affected": (*affected, *others)})
    else:
        finding = _with(still_open[key], affected)
    _keep(bot, record, key, finding)
    ending = Ending(how="duplicate", project=round_.project, revision=finding.commit or round_.at.revision)
    superseded = [still_open[each] for each in posted_early if each != key]
    end(bot, record, ending, lambda other, each: other in superseded and each.key in keys)


def end(bot: Bot, record: Record, ending: Ending, which: Callable[[Finding, Affected], bool]) -> None:
    """Ends the chosen cases of the open regressions. One that the tested revision lacks is left alone."""
    for key, finding in open_in(record.session, record.round.project).items():
        ended = [
            each.model_copy(update={"ending": ending})
            for each in finding.affected
            if each.ending is None and finding.commit not in record.round.ahead and which(finding, each)
        ]
        if ended:
            _keep(bot, record, key, _with(finding, ended))


def move(session: Session, project: str, old_hardware: str, hardware: str) -> None:
    """Hands the open regressions of a kind of runner that is gone to the kind that replaces it."""
    for key, finding in open_in(session, project).items():
        moved = [
            each.model_copy(update={"hardware": hardware}) if each.hardware == old_hardware else each
            for each in finding.affected
        ]
        _store(session, key, _with(finding.model_copy(update={"affected": ()}), moved))


def post_what_had_no_place(bot: Bot, project: str) -> None:
    """Posts the open regressions that were found while the settings named no repository for them."""
    with bot.database.transaction() as session:
        for key, finding in open_in(session, project).items():
            if outbox.latest(session, key) is None and (post := _post(bot, session, key, finding)):
                outbox.put(session, key, post)


def _found(session: Session, project: str, *, is_open: bool) -> dict[str, Finding]:
    ours = FindingRow.finding[("request", "project", "name")].as_string() == project
    rows = select(FindingRow).filter_by(open=is_open).where(ours)
    rows = (
        rows.order_by(FindingRow.id)
        if is_open
        else rows.order_by(FindingRow.changed.desc()).limit(RECENTLY_ENDED)
    )
    return {row.key: Finding.model_validate(row.finding) for row in session.scalars(rows)}


def _with(finding: Finding, affected: Sequence[Affected]) -> Finding:
    merged = {each.key: each for each in (*finding.affected, *affected)}
    return finding.model_copy(update={"affected": tuple(merged.values())})


def _cause(finding: Finding) -> tuple[str, ...]:
    """The culprit, or the ends of the range. A range that may still shrink is like no settled one."""
    if finding.culprit:
        return (finding.culprit.commit,)
    steps = [change.path[-1] for change in finding.result.changes]
    ends = (steps[0].before, steps[0].after) if steps else (finding.request.good.revision,)
    return (*ends, "provisional") if finding.provisional else ends


def _new_key(finding: Finding, taken: Sequence[str]) -> str:
    """A regression that comes back gets its old post back, and so does a pull request that lands again."""
    project, culprit = finding.request.project.name, finding.culprit
    # Projects may share a culprit, through a pin or a fork, and must not share its post.
    keys = [f"finding-{digest(project, *_cause(finding))}", f"finding-{digest(project, str(finding.job_id))}"]
    if culprit and culprit.pull_request:
        whose = digest(*dict.fromkeys([culprit.project, project]))[:8]
        keys.insert(0, f"finding-{whose}-{culprit.pull_request}")
    return next(key for key in keys if key not in taken)


def _keep(bot: Bot, record: Record, key: str, finding: Finding) -> None:
    session, post = record.session, _post(bot, record.session, key, finding)
    log.info("%s", wording.title(finding))
    if post:
        record.update(posts=record.round.posts | {key: post})
    if record.round.dry_run:
        return
    _store(session, key, finding)
    if post:
        outbox.put(session, key, post)


def _store(session: Session, key: str, finding: Finding) -> None:
    row = session.scalar(select(FindingRow).filter_by(key=key)) or FindingRow(key=key)
    row.open, row.changed, row.finding = finding.open, time.time(), finding.model_dump(mode="json")
    session.add(row)


def _post(bot: Bot, session: Session, key: str, finding: Finding) -> Comment | Issue | None:
    """A post stays where it first went: a range that is narrowed to a pull request remains an issue."""
    project, earlier = finding.request.project.name, outbox.latest(session, key)
    filed = earlier.otherwise if isinstance(earlier, Comment) else earlier
    home = filed.repository if filed else findings_home(bot, session, project)
    if home is None or not may_stay_in(bot, session, project, home):
        return None
    marker, body = wording.marker(finding), wording.body(finding, page=bot.page_of(finding.job_id))
    issue = Issue(
        repository=home, marker=marker, title=wording.title(finding), body=body, closed=not finding.open
    )
    culprit = finding.culprit
    if culprit is None or isinstance(earlier, Issue):
        return issue
    table = bot.table(culprit.project)
    may_comment = table.comment_on_culprits and (
        culprit.project == project or is_public(bot, session, project)
    )
    if not (table.repository and (may_comment or earlier)):
        return issue
    return Comment(
        repository=table.repository,
        number=culprit.pull_request,
        commit=culprit.commit,
        landed_by_bot=bot.settings.project(culprit.project).pull_request_style == "trailer",
        marker=marker,
        body=body,
        only_to_correct=not finding.open,
        otherwise=issue,
    )
