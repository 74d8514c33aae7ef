"""Every write to GitHub starts as a row here, and the row always holds the latest wording."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from oddlane.bot.github import rate
from oddlane.bot.github.client import GitHub
from oddlane.bot.github.errors import GitHubError, GoneError, NoAnswerError, RateLimitError, RefusedError
from oddlane.bot.github.posts import Comment, Post
from oddlane.bot.github.secrets import Secrets
from oddlane.bot.github.sending import Attempt, Remote, send
from oddlane.bot.github.tables import PostRow, clear_mark, mark, set_mark
from oddlane.jobs.clock import is_pending
from oddlane.jobs.store.database import Database

# Each edit that only shows progress waits this much longer than the one before. GitHub allows about 500
# writes an hour, and an hour's job then takes 27 of them.
PROGRESS_STEP_SECONDS = 10
# GitHub says that it ends a request after 10 s. A write that has not shown by this time is taken as lost.
LATE_ANSWER_SECONDS = 60
# For `retry_refused`.
REFUSED_RETRY_SECONDS = 900
# After this many posts, the sender looks again for the most urgent.
BATCH = 5
ONLY_PRINTED = "findings of dry runs"
STORED: TypeAdapter[Post] = TypeAdapter(Post)

log = logging.getLogger(__name__)


def put(session: Session, key: str, post: Post) -> None:
    """Says how the post with this key should read from now on."""
    row = session.scalar(select(PostRow).filter_by(key=key).with_for_update()) or PostRow(key=key)
    stored = post.model_dump(mode="json")
    if row.post != stored:
        row.post, row.changed, row.waiting = stored, time.time(), True
        session.add(row)


def latest(session: Session, key: str) -> Post | None:
    stored = session.scalar(select(PostRow.post).filter_by(key=key))
    return None if stored is None else STORED.validate_python(stored)


def refused(session: Session) -> dict[str, str]:
    """The regressions and other issues that GitHub has refused, by key, with its reason."""
    return {row.key: row.problem or "" for row in _refused_rows(session)}


def retry_refused(database: Database) -> None:
    """Makes every refused regression, and every delayed post, due now."""
    with database.transaction() as session:
        for row in [*_refused_rows(session), *session.scalars(select(PostRow).filter_by(waiting=True))]:
            row.waiting, row.not_before = True, 0.0


def _refused_rows(session: Session) -> list[PostRow]:
    # As a range and with no order, SQLite answers this from the index.
    failed = sorted(session.scalars(select(PostRow).where(PostRow.problem >= "")), key=lambda row: row.id)
    return [row for row in failed if not row.waiting and _is_finding(row)]


def _is_finding(row: PostRow) -> bool:
    """Whether a refused post is retried. A reply, a reaction or a check is of no use days later."""
    post = row.post
    return post["kind"] == "issue" or (
        post["kind"] == "comment" and bool(post.get("commit") or post.get("otherwise"))
    )


@dataclass(frozen=True)
class Sender:
    database: Database
    github: GitHub
    secrets: Secrets
    instead: Callable[[Post], None] | None = None
    """For a dry run: gets each post instead of GitHub. Regressions are posted after the dry run."""

    def deliver(self) -> None:
        """Sends all that is due. Only one sender may run at a time."""
        if not self.instead:
            self._take_up_dry_runs()
        try:
            while due := self._due():
                for row_id in due[:BATCH]:
                    self._attempt(row_id)
        except RateLimitError as error:
            rate.keep_silent(self.database, error)

    def _take_up_dry_runs(self) -> None:
        with self.database.reading() as session:
            keys = mark(session, ONLY_PRINTED)
        if keys:
            with self.database.transaction() as session:
                session.execute(update(PostRow).where(PostRow.key.in_(keys)).values(waiting=True))
                clear_mark(session, ONLY_PRINTED)

    def _due(self) -> list[int]:
        with self.database.reading() as session:
            if rate.must_wait(session):
                return []
            rows = session.scalars(select(PostRow).filter_by(waiting=True).order_by(PostRow.id)).all()
        # GitHub shows the last check of a name on a commit, so none may overtake an earlier one.
        first_in_line = {_line(row): row.id for row in reversed(rows)}
        due = [row for row in rows if first_in_line[_line(row)] == row.id and not _can_wait(row)]
        return [row.id for row in sorted(due, key=_is_routine)]

    def _attempt(self, row_id: int) -> None:
        with self.database.reading() as session:
            row = session.get_one(PostRow, row_id)
            unanswered = is_pending(mark(session, _unanswered(row), 0), LATE_ANSWER_SECONDS)
        post = STORED.validate_python(self._without_secrets(row.post))
        otherwise = post.otherwise if isinstance(post, Comment) else None
        failure = None
        try:
            attempt = Attempt(row.key, Remote(row.remote_id, row.remote_thread), may_create=not unanswered)
            sent = self._send(otherwise if otherwise and row.diverted else post, attempt)
            row.remote_id, row.remote_thread = sent
        except RateLimitError:
            raise
        except GitHubError as error:
            log.warning("%s was not posted in %s: %s", row.key, post.repository, error)
            failure = error
        except Exception as error:
            # One post that can't be sent must not stop the others.
            log.exception("%s was not posted in %s", row.key, post.repository)
            failure = GitHubError(type(error).__name__)
        with self.database.transaction() as session:
            current = session.get_one(PostRow, row.id, with_for_update=True)
            _record(current, row, failure, can_divert=otherwise is not None)
            if isinstance(failure, NoAnswerError):
                set_mark(session, _unanswered(row), time.time() + LATE_ANSWER_SECONDS)
            elif failure is None:
                clear_mark(session, _unanswered(row))
            if self.instead and _is_finding(row):
                set_mark(session, ONLY_PRINTED, sorted({*mark(session, ONLY_PRINTED, []), row.key}))
            rate.note_remaining(session, self.github.remaining)

    def _send(self, post: Post, attempt: Attempt) -> Remote:
        if self.instead:
            self.instead(post)
            return attempt.remote
        return send(self.github, post, attempt)

    def _without_secrets(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._without_secrets(each) for each in value]
        if not isinstance(value, dict):
            return value
        return {
            name: self.secrets.hide(each)
            if name in ("body", "title", "summary", "message")
            else self._without_secrets(each)
            for name, each in value.items()
        }


def _is_routine(row: PostRow) -> bool:
    """Whether a push caused this post. A reply to a person is sent first."""
    return row.post["kind"] == "check" or bool(row.post.get("only_to_correct"))


def _line(row: PostRow) -> object:
    return (row.post["commit"], row.post["name"]) if row.post["kind"] == "check" else row.id


def _unanswered(row: PostRow) -> str:
    return f"unanswered {row.key}"


def _can_wait(row: PostRow) -> bool:
    pause = PROGRESS_STEP_SECONDS * row.writes
    return row.is_put_off or (bool(row.post.get("progress")) and is_pending(row.written + pause, pause))


def _record(row: PostRow, attempted: PostRow, failure: GitHubError | None, *, can_divert: bool) -> None:
    row.problem = str(failure) if failure else None
    if failure and not isinstance(failure, RefusedError):
        row.put_off(time.time())
        return
    # A comment that is there but can't be edited just now must not get an issue beside it.
    is_absent = attempted.remote_id is None or isinstance(failure, GoneError)
    if failure and can_divert and is_absent and not row.diverted:
        row.diverted, row.remote_id, row.failures = True, None, 0
        return
    # If no issue was filed after all, the comment gets the next try too.
    if attempted.remote_id is None and not (failure and row.failures):
        row.diverted = False
    # A handler may have changed the text while it was being sent.
    row.waiting = row.post != attempted.post
    row.remote_id, row.remote_thread, row.failures = attempted.remote_id, attempted.remote_thread, 0
    row.writes, row.written = row.writes + 1, time.time()
