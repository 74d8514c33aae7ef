"""Reports whatever stops the bot from testing a project in one issue, and closes it afterwards.

Each source of trouble, such as a monitor's start or its run, says what is wrong now. The issue lists it all.
"""

import logging
from collections.abc import Sequence

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from oddlane.bot.github import outbox
from oddlane.bot.github.posts import Issue
from oddlane.bot.github.tables import MarkRow, PostRow, mark, set_mark
from oddlane.bot.handlers import triggers
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.stored_runs import StoredRun
from oddlane.bot.handlers.visibility import findings_home, may_stay_in
from oddlane.bot.state.monitors import MonitorKind
from oddlane.bot.wording import monitoring as wording
from oddlane.jobs.data import digest
from oddlane.jobs.queue.jobs import Job
from oddlane.jobs.store.queue import lock_queue

PREFIX = "outage "
Outage = dict[str, list[str]]
"""The problems, by their source."""

log = logging.getLogger(__name__)


def current(session: Session) -> dict[str, Outage]:
    """Returns each project's outage, if it has one."""
    rows = session.execute(select(MarkRow.name, MarkRow.value).where(MarkRow.name.startswith(PREFIX)))
    return {name.removeprefix(PREFIX): outage for name, outage in rows if outage}


def at_start(bot: Bot, project: str, kind: MonitorKind, problems: Sequence[str]) -> None:
    """Reports the problems in choosing a revision. An empty list clears them."""
    with bot.database.transaction() as session:
        _update(bot, session, project, {f"{kind} start": problems})


def after_run(bot: Bot, stored: StoredRun) -> None:
    """Replaces the last run's problems once this one has its own, or has ended without any."""
    monitor_run, problems = stored.run, wording.problems_of(stored.run)
    if not monitor_run.dry_run:
        sources: dict[str, Sequence[str]] = {f"{monitor_run.kind} queue": []}
        if problems or not triggers.within(stored.session, monitor_run.monitor_key):
            sources[f"{monitor_run.kind} run"] = problems
        _update(bot, stored.session, monitor_run.project, sources)


def while_waiting(bot: Bot, stored: StoredRun, job: Job) -> None:
    if not stored.run.dry_run:
        problems = [wording.no_worker(job.no_worker)] if job.no_worker else []
        _update(bot, stored.session, stored.run.project, {f"{stored.run.kind} queue": problems})


def forget_others(bot: Bot, kinds: Sequence[MonitorKind], projects: Sequence[str]) -> None:
    """Clears these monitors' problems for every project that they no longer follow."""
    with bot.database.transaction() as session:
        for project, outage in current(session).items():
            if project not in projects:
                _update(bot, session, project, {each: [] for each in outage if each.split()[0] in kinds})


def _update(bot: Bot, session: Session, project: str, sources: dict[str, Sequence[str]]) -> None:
    lock_queue(session)
    before: Outage = mark(session, PREFIX + project, {})
    outage = {source: list(problems) for source, problems in (before | sources).items() if problems}
    if not (before or outage):
        return
    if outage != before:
        set_mark(session, PREFIX + project, outage)
        for problem in {each for problems in sources.values() for each in problems}:
            log.warning("%s: %s", project, problem)
    key = f"outage-{digest(project)}"
    earlier = outbox.latest(session, key)
    home = earlier.repository if earlier else None
    if not (home and may_stay_in(bot, session, project, home)):
        # An issue's number means nothing in another repository.
        home = findings_home(bot, session, project)
        session.execute(update(PostRow).filter_by(key=key).values(remote_id=None))
    if home:
        issue = Issue(
            repository=home,
            marker={"outage": "open" if outage else "over"},
            title=wording.outage_title(project, is_over=not outage),
            body=wording.outage_body(outage or before, is_over=not outage),
            closed=not outage,
        )
        outbox.put(session, key, issue)
