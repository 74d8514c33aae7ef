"""Follows a project's main branch: each new prebuilt wheel, and between wheels the newest commit's Python.

The two are separate monitors, because a new wheel is usually older than the last commit that was tested.
"""

import logging
import time

from sqlalchemy.orm import Session

from oddlane.bot.handlers import monitor, outages, regressions, searches, triggers
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.stored_runs import StoredRun
from oddlane.bot.handlers.upstream import Candidate, Upstream, upstream_of
from oddlane.bot.state.monitors import MonitorKind, monitor_name
from oddlane.jobs.errors import OddlaneError
from oddlane.jobs.model import Build

# A revision that could not be fully tested is tried again after this, if nothing newer has come.
REPEAT_SECONDS = 1800

log = logging.getLogger(__name__)


def look(bot: Bot) -> None:
    watched = [name for name, table in bot.settings.file.projects.items() if table.watch]
    outages.forget_others(bot, ["watch", "wheels"], watched)
    for name in watched:
        try:
            with upstream_of(bot, bot.settings.project(name)) as upstream:
                problems = _look_at(upstream)
        except OddlaneError as error:
            problems = (str(error),)
        except Exception as error:
            # A bug in oddlane is reported, and must not stop the other projects.
            log.exception("%s can't be watched.", name)
            problems = (f"oddlane failed with {type(error).__name__}. Its log has the traceback.",)
        outages.at_start(bot, name, "watch", problems)
        regressions.post_unposted(bot, name)


def _look_at(upstream: Upstream) -> tuple[str, ...]:
    """Starts what is due. Returns what is wrong with the feeds."""
    name, database = upstream.project.name, upstream.bot.database
    if wheel := upstream.newest_wheel(upstream.head):
        _test(upstream, "wheels", wheel)
    with database.reading() as session:
        # A new wheel is tested first, so that its regressions are not searched for twice.
        is_free = not (
            monitor.is_under_way(session, monitor_name("watch", name)) or _is_testing_a_wheel(session, name)
        )
    if is_free:
        commit = _next_commit(upstream)
        if not (wheel and isinstance(commit.source, Build)):
            _test(upstream, "watch", commit)
    return upstream.warnings(None if wheel and not wheel.at.commit else upstream.head)


def _test(upstream: Upstream, kind: MonitorKind, candidate: Candidate) -> None:
    bot, monitor_key = upstream.bot, monitor_name(kind, upstream.project.name)
    with bot.database.reading() as session:
        if monitor.is_under_way(session, monitor_key):
            return
        last = StoredRun.latest(session, monitor_key)
    if last and last.run.at == candidate.at and not _is_outdated(upstream, last, candidate):
        return
    start = upstream.start(kind, candidate)
    with bot.database.transaction() as session:
        start.begin(bot, session)


def _is_outdated(upstream: Upstream, last: StoredRun, candidate: Candidate) -> bool:
    # The clock may have gone back as well as forward.
    is_due = last.run.is_worth_repeating and abs(time.time() - last.started) > REPEAT_SECONDS
    return is_due or last.run.inputs != upstream.inputs(candidate)


def _next_commit(upstream: Upstream) -> Candidate:
    """The commit to test next: a culprit's revert, or else the newest that touches a tested path."""
    bot, name, head, history = upstream.bot, upstream.project.name, upstream.head, upstream.branches.history
    with bot.database.reading() as session:
        last = StoredRun.latest(session, monitor_name("watch", name))
        culprits = [
            each.culprit.commit for each in regressions.open_in(session, name).values() if each.culprit
        ]
    if last is None or not history.is_ancestor(cursor := last.run.at.revision, head):
        return upstream.commit(head)
    if undoing := [by for culprit, by in history.reverts(cursor, head).items() if culprit in culprits]:
        return upstream.commit(min(undoing, key=history.between(cursor, head).index))
    if last.run.inputs != upstream.inputs(newest := upstream.commit(head)):
        return newest
    return upstream.commit(history.newest_touching(cursor, head, bot.table(name).paths) or cursor)


def _is_testing_a_wheel(session: Session, project: str) -> bool:
    """Whether a wheel's run or search is under way. One that is building has posted its range already."""
    under_way = triggers.within(session, monitor_name("wheels", project))
    return not all(searches.is_building(session, triggers.job_of(session, job_id)) for job_id in under_way)
