"""Stores regressions, and keeps one post for each up to date with its cases and its ending."""

import logging
import time
from collections.abc import Callable, Sequence

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from oddlane.bot.github import outbox
from oddlane.bot.github.posts import Comment, Issue
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.stored_runs import StoredRun
from oddlane.bot.handlers.visibility import findings_home, is_public, may_stay_in
from oddlane.bot.state.monitors import MonitorRun, SearchOutcome, TriedFinding
from oddlane.bot.state.regressions import Affected, Ending, Regression
from oddlane.bot.state.tables import AffectedRow, RegressionRow, TriggerRow
from oddlane.bot.wording import regressions as wording
from oddlane.jobs.bisect.request import Request
from oddlane.jobs.bisect.result import Result
from oddlane.jobs.data import digest
from oddlane.jobs.queue.jobs import storable

# A recently ended regression still matters to a wheel that lacks the fix, or to a revert.
RECENTLY_ENDED = 30

log = logging.getLogger(__name__)


def open_in(session: Session, project: str) -> dict[str, Regression]:
    return _found(session, project, is_open=True)


def recent_in(session: Session, project: str) -> list[Regression]:
    """The project's open regressions, and those that ended last."""
    return [*open_in(session, project).values(), *_found(session, project, is_open=False).values()]


def reported(session: Session, monitor_run: MonitorRun, hardware: str) -> set[tuple[str, str]]:
    """The cases of the open regressions that the tested revision contains."""
    return {
        each.difference.after.key
        for regression in open_in(session, monitor_run.project).values()
        for each in regression.affected
        if each.hardware == hardware and each.ending is None and regression.commit not in monitor_run.ahead
    }


def tied(session: Session, monitor_run: MonitorRun, hardware: str) -> set[tuple[str, str]]:
    """The cases whose failure needs no search: the tested revision has a regression, and not yet its fix."""
    return {
        each.difference.after.key
        for regression in recent_in(session, monitor_run.project)
        if regression.commit not in monitor_run.ahead
        and not (regression.provisional and regression.found_by == monitor_run.kind)
        for each in regression.affected
        if each.hardware == hardware and each.difference.after.outcome == "fail"
        if each.ending is None or each.ending.commit in monitor_run.ahead
    }


def report(bot: Bot, stored: StoredRun, done: SearchOutcome, *, provisional: bool) -> Regression:
    """Returns the regression, which is an earlier search's if that found the same cause."""
    monitor_run, still_open = stored.run, open_in(stored.session, stored.run.project)
    affected = tuple(
        Affected(
            difference=each, hardware=done.hardware, seen=stored.started, revision=monitor_run.at.revision
        )
        for each in done.differences
    )
    regression = Regression(
        found_by=monitor_run.kind,
        job_id=done.job_id,
        request=done.request,
        result=done.result,
        affected=affected,
        seen_at=monitor_run.at.commit,
        not_covered=monitor_run.not_covered,
        provisional=provisional,
        finding=next(
            (each for each in monitor_run.findings if each.found.script.test == done.request.test), None
        ),
    )
    keys = {each.key for each in affected}
    posted_early = [
        key
        for key, other in still_open.items()
        if other.provisional and any(each.key in keys and not each.ending for each in other.affected)
    ]
    # Seen again: by another monitor, on other hardware, or through another case.
    same = [key for key, other in still_open.items() if _cause(other) == _cause(regression)]
    key = next(iter([*(each for each in same if each not in posted_early), *posted_early]), None)
    if key is None:
        key = _new_key(regression, taken=list(still_open))
    elif key in posted_early:
        others = [each for each in still_open[key].affected if each.hardware != done.hardware]
        regression = regression.model_copy(update={"affected": (*affected, *others)})
    else:
        regression = _with(still_open[key], affected)
    _keep(bot, stored, key, regression)
    ending = Ending(
        how="duplicate", project=monitor_run.project, revision=regression.commit or monitor_run.at.revision
    )
    superseded = [still_open[each] for each in posted_early if each != key]
    end(bot, stored, ending, lambda other, each: other in superseded and each.key in keys)
    return regression


def amend(bot: Bot, stored: StoredRun, search_job: int, **learned: object) -> None:
    """Adds to the regression that this search reported, and edits its post."""
    theirs = select(AffectedRow.regression_id).filter_by(job_id=search_job)
    if row := stored.session.scalar(select(RegressionRow).where(RegressionRow.id.in_(theirs))):
        _keep(bot, stored, row.key, Regression.model_validate(row.regression).model_copy(update=learned))


def record_old(bot: Bot, stored: StoredRun, job_id: int, finding: TriedFinding) -> None:
    """Records a finding of the fuzzer that has no good revision to search from."""
    monitor_run, script = stored.run, finding.found.script
    at, oldest = monitor_run.at, finding.earlier[0].at if finding.earlier else monitor_run.at
    project = bot.settings.project(monitor_run.project)
    affected = Affected(
        difference=finding.difference, hardware=finding.hardware, seen=stored.started, revision=at.revision
    )
    regression = Regression(
        found_by=monitor_run.kind,
        job_id=job_id,
        request=Request(project=project, test=script.test, target=script.target, good=oldest.end, bad=at.end),
        result=Result(verdict="no-change"),
        affected=(affected,),
        finding=finding,
    )
    _keep(bot, stored, f"finding-{digest(project.name, script.name, str(job_id))}", regression)


def end(bot: Bot, stored: StoredRun, ending: Ending, which: Callable[[Regression, Affected], bool]) -> None:
    """Ends the chosen cases of the open regressions. One that the tested revision lacks is left alone."""
    ending = ending.model_copy(update={"time": time.time()})
    for key, regression in open_in(stored.session, stored.run.project).items():
        ended = [
            each.model_copy(update={"ending": ending})
            for each in regression.affected
            if each.ending is None and regression.commit not in stored.run.ahead and which(regression, each)
        ]
        if ended:
            _keep(bot, stored, key, _with(regression, ended))


def move(session: Session, project: str, old_hardware: str, hardware: str) -> None:
    """Moves open regressions from hardware that has left the fleet to its replacement."""
    for key, regression in open_in(session, project).items():
        moved = [
            each.model_copy(update={"hardware": hardware}) if each.hardware == old_hardware else each
            for each in regression.affected
        ]
        store(session, key, _with(regression.model_copy(update={"affected": ()}), moved))


def post_unposted(bot: Bot, project: str) -> None:
    """Posts the open regressions that were found while the settings named no repository for them."""
    with bot.database.transaction() as session:
        for key, regression in open_in(session, project).items():
            if outbox.latest(session, key) is None and (post := _post(bot, session, key, regression)):
                outbox.put(session, key, post)


def _found(session: Session, project: str, *, is_open: bool) -> dict[str, Regression]:
    ours = RegressionRow.regression[("request", "project", "name")].as_string() == project
    rows = select(RegressionRow).filter_by(open=is_open).where(ours)
    rows = (
        rows.order_by(RegressionRow.id)
        if is_open
        else rows.order_by(RegressionRow.changed.desc()).limit(RECENTLY_ENDED)
    )
    return {row.key: Regression.model_validate(row.regression) for row in session.scalars(rows)}


def _with(regression: Regression, affected: Sequence[Affected]) -> Regression:
    """Adds or replaces these cases. One that is seen again while it is open keeps its first sighting."""
    merged = {each.key: each for each in regression.affected}
    for each in affected:
        first = old if (old := merged.get(each.key)) and not old.ending else each
        merged[each.key] = each.model_copy(update={"seen": first.seen, "revision": first.revision})
    return regression.model_copy(update={"affected": tuple(merged.values())})


def _cause(regression: Regression) -> tuple[str, ...]:
    """Identifies a regression by its culprit or its range. A provisional range differs from a final one."""
    if regression.culprit:
        return (regression.culprit.commit,)
    if regression.is_old:
        return regression.affected[0].key
    steps = [change.path[-1] for change in regression.result.changes]
    ends = (steps[0].before, steps[0].after) if steps else (regression.request.good.revision,)
    return (*ends, "provisional") if regression.provisional else ends


def _new_key(regression: Regression, taken: Sequence[str]) -> str:
    """Chooses the post's key. A regression that returns, or a pull request that lands again, reuses it."""
    project, culprit = regression.request.project.name, regression.culprit
    # Projects may share a culprit, through a pin or a fork, and must not share its post.
    keys = [
        f"finding-{digest(project, *_cause(regression))}",
        f"finding-{digest(project, str(regression.job_id))}",
    ]
    if culprit and culprit.pull_request:
        whose = digest(*dict.fromkeys([culprit.project, project]))[:8]
        keys.insert(0, f"finding-{whose}-{culprit.pull_request}")
    return next(key for key in keys if key not in taken)


def _keep(bot: Bot, stored: StoredRun, key: str, regression: Regression) -> None:
    session, post = stored.session, _post(bot, stored.session, key, regression)
    log.info("%s", wording.title(regression))
    if post:
        stored.update(posts=stored.run.posts | {key: post})
    if stored.run.dry_run:
        return
    store(session, key, regression)
    if post:
        outbox.put(session, key, post)


def store(session: Session, key: str, regression: Regression) -> None:
    row = session.scalar(select(RegressionRow).filter_by(key=key)) or RegressionRow(key=key)
    row.open, row.changed, row.regression = regression.open, time.time(), regression.model_dump(mode="json")
    session.add(row)
    session.flush()
    session.execute(delete(AffectedRow).filter_by(regression_id=row.id))
    access = session.get_one(TriggerRow, regression.job_id).access
    session.add_all(_affected_row(row.id, access, regression, each) for each in regression.affected)


def _affected_row(number: int, access: str, regression: Regression, affected: Affected) -> AffectedRow:
    project, culprit = regression.request.project.name, regression.culprit
    steps = [step for change in regression.result.changes[:1] for step in change.path]
    words = [*affected.key, project, *(end for step in steps for end in (step.before, step.after))]
    if culprit:
        words += [culprit.commit, culprit.subject, f"#{culprit.pull_request}" if culprit.pull_request else ""]
    case, target, hardware = affected.key
    return AffectedRow(
        regression_id=number,
        case=case,
        target=target,
        hardware=hardware,
        job_id=regression.job_id,
        access=access,
        project=project,
        state=wording.state(regression),
        revision=affected.revision,
        words=storable(" ".join(filter(None, words)).lower()),
        culprit=culprit.commit if culprit else None,
        seen=affected.seen,
        ended=affected.ending.time if affected.ending else None,
    )


def _post(bot: Bot, session: Session, key: str, regression: Regression) -> Comment | Issue | None:
    """Makes the comment or issue. It stays where it was first posted, even once a culprit is known."""
    project, earlier = regression.request.project.name, outbox.latest(session, key)
    filed = earlier.otherwise if isinstance(earlier, Comment) else earlier
    home = filed.repository if filed else findings_home(bot, session, project)
    if regression.is_old or home is None or not may_stay_in(bot, session, project, home):
        return None
    marker, body = wording.marker(regression), wording.body(regression, page=bot.page_of(regression.job_id))
    issue = Issue(
        repository=home, marker=marker, title=wording.title(regression), body=body, closed=not regression.open
    )
    culprit = regression.culprit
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
        only_to_correct=not regression.open,
        otherwise=issue,
    )
