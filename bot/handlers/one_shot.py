"""Runs the handlers to completion, for `oddlane nightly` and `oddlane action`."""

import time
from collections.abc import Callable, Mapping, Sequence

from sqlalchemy import exists, select

from oddlane.bot.github import outbox
from oddlane.bot.github.tables import EventRow, PostRow
from oddlane.bot.handlers import nightly, triggers, visibility
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.stored_runs import StoredRun
from oddlane.bot.state.monitors import MonitorRun, monitor_name
from oddlane.bot.wording import nightly as report
from oddlane.jobs.errors import OddlaneError
from oddlane.jobs.queue.service import Service

LOOK_SECONDS = 0.2
PATIENCE_SECONDS = 20


def nightly_run(
    bot: Bot, service: Service, doing: Callable[[str], None], *, dry_run: bool = False
) -> tuple[list[MonitorRun], dict[str, str]]:
    """Runs each project's nightly. Returns the ended runs, and why any project could not start."""
    begun, problems = {}, {}
    if bot.settings.file.bot.findings_repository:
        visibility.ask_github(bot)
    if not dry_run:
        outbox.retry_refused(bot.database)
    for project in nightly.projects(bot):
        monitor_key = monitor_name("nightly", project.name)
        doing(report.choosing(project.name))
        try:
            start = nightly.prepare(bot, project, dry_run=dry_run)
        except OddlaneError as error:
            problems[project.name] = str(error)
            continue
        # A monitor run that the schedule began, or that was interrupted, goes first.
        _wait_for(bot, monitor_key, doing)
        with bot.database.transaction() as session:
            begun[monitor_key] = start.begin(bot, session).id
        service.wake()
    for monitor_key in begun:
        _wait_for(bot, monitor_key, doing)
    with bot.database.reading() as session:
        return [StoredRun(session, run_id).run for run_id in begun.values()], problems


def exit_status(done: Sequence[MonitorRun], problems: Mapping[str, str]) -> int:
    if any(monitor_run.new_failures for monitor_run in done):
        return 1
    return 3 if problems or any(monitor_run.is_incomplete for monitor_run in done) else 0


def finish(bot: Bot, service: Service, patience_seconds: float = PATIENCE_SECONDS) -> list[str]:
    """Waits for every job, then briefly for delayed posts. Returns why any post was not sent."""
    service.drain()
    deadline = time.monotonic() + (patience_seconds if bot.github.has_credentials else 0)
    while _anything_waits(bot) and time.monotonic() < deadline:
        time.sleep(LOOK_SECONDS)
        service.drain()
    with bot.database.reading() as session:
        failed = PostRow.waiting | (PostRow.problem.is_not(None) & (PostRow.written >= bot.started))
        problems = session.scalars(select(PostRow.problem).where(failed))
        return list(dict.fromkeys(problem or report.RATE_LIMITED for problem in problems))


def _anything_waits(bot: Bot) -> bool:
    with bot.database.reading() as session:
        return bool(
            session.scalar(select(exists().where(PostRow.waiting) | exists().where(EventRow.waiting)))
        )


def _wait_for(bot: Bot, monitor_key: str, doing: Callable[[str], None]) -> None:
    said = None
    while True:
        with bot.database.reading() as session:
            jobs = [triggers.job_of(session, job_id) for job_id in triggers.within(session, monitor_key)]
        if not jobs:
            return
        if (now := report.working(jobs[0])) != said:
            doing(said := now)
        time.sleep(LOOK_SECONDS)
