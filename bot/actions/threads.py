"""Handles a comment, or a push to a pull request."""

import logging
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import select

from oddlane.bot.actions import adapting
from oddlane.bot.actions import summary as report
from oddlane.bot.actions.posted import posted
from oddlane.bot.actions.workflow import Handled, Workflow
from oddlane.bot.github import inbox
from oddlane.bot.github.posts import Check, Comment, Post
from oddlane.bot.github.tables import EventRow
from oddlane.bot.handlers import one_shot
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.hooks import hooks, take
from oddlane.bot.service import service
from oddlane.bot.settings.model import Settings
from oddlane.bot.wording.nightly import RATE_LIMITED
from oddlane.jobs.queue import jobs
from oddlane.jobs.store.database import Database
from oddlane.jobs.store.queue import JobRow

# When a run is cancelled, GitHub kills what is left of it about ten seconds after the first signal.
FINAL_POST_SECONDS = 3
INTERRUPTED = 130


def handle(settings: Settings, workflow: Workflow) -> Handled:
    with TemporaryDirectory(prefix="oddlane-") as folder:
        settings = adapting.with_temporary_database(
            adapting.answering_in(settings, workflow.repository), Path(folder)
        )
        with closing(Database(settings.database_url)) as database:
            return _handle_event(Bot(settings, database), workflow)


def _handle_event(bot: Bot, workflow: Workflow) -> Handled:
    callbacks = hooks(bot.settings, bot.database, workflow.run_url)
    is_comment = workflow.event_name == "issue_comment"
    if not (is_comment or bot.table(bot.project_in(workflow.repository)).pull_requests):
        return Handled(0, report.no_project_tests(workflow.repository))
    if not take(bot, workflow.event_name, workflow.payload()):
        return Handled(0, report.NOTHING_TO_DO)
    with _inbox_errors(bot) as errors, service(bot.settings, bot.database, callbacks, beat=False) as running:
        try:
            unsent, status = one_shot.finish(bot, running), None
        except KeyboardInterrupt:
            # Otherwise the reply would say for ever that it is running.
            _cancel_all(bot)
            unsent, status = one_shot.finish(bot, running, FINAL_POST_SECONDS), INTERRUPTED
    posts = posted(bot)
    summary = (report.replies if is_comment else report.checks)(posts, unsent, errors)
    return Handled(status or _status(posts, is_comment, troubled=bool(unsent or errors)), summary)


def _status(posts: list[Post], is_comment: bool, *, troubled: bool) -> int:
    """Returns the exit status. A command's result is in its reply, so it fails only if there is none."""
    if is_comment:
        unable = any(isinstance(post, Comment) and post.marker.get("verdict") == "unable" for post in posts)
        return 3 if troubled or unable else 0
    # As on GitHub, the last check of each name counts.
    conclusions = {*{post.name: post.conclusion for post in posts if isinstance(post, Check)}.values()}
    if "failure" in conclusions:
        return 1
    return 3 if troubled or conclusions - {"success"} else 0


def _cancel_all(bot: Bot) -> None:
    with bot.database.transaction() as session:
        for job_id in session.scalars(select(JobRow.id)).all():
            jobs.cancel(session, job_id)


@contextmanager
def _inbox_errors(bot: Bot) -> Iterator[list[str]]:
    """Collects the errors that the inbox logs, to say why an event was not handled."""
    errors: list[str] = []
    heard = BufferingHandler(capacity=sys.maxsize)
    heard.setLevel(logging.WARNING)
    inbox.log.addHandler(heard)
    try:
        yield errors
    finally:
        inbox.log.removeHandler(heard)
    with bot.database.reading() as session:
        still_waits = session.scalar(select(EventRow.id).filter_by(waiting=True).limit(1))
    last = heard.buffer[-1] if heard.buffer else None
    if still_waits or (last and last.levelno >= logging.ERROR):
        errors.append(last.getMessage() if last else RATE_LIMITED)
