"""Finds the comments and pushes whose deliveries never came. GitHub doesn't send one again by itself.

It reads the repository and not the list of deliveries, which only an App or an administrator may see. So it
also serves a bot that has no webhook at all. Its requests are conditional, and its cursor moves only with the
times that GitHub stamps, so an idle repository costs nothing of the rate limit.
"""

import logging
import math
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import count, takewhile

from github.Repository import Repository
from sqlalchemy.orm import Session

from oddlane.bot.github import inbox, rate
from oddlane.bot.github.client import GitHub, get_if_changed
from oddlane.bot.github.errors import GitHubError, RateLimitError
from oddlane.bot.github.events import Payload, polled_comment, polled_pull_request
from oddlane.bot.github.tables import mark, set_mark
from oddlane.jobs.clock import HOUR
from oddlane.jobs.store.database import Database

# GitHub's lists lag a little. The inbox drops what it has seen.
OVERLAP_SECONDS = 300
# Nobody is still waiting for the answer to an older command.
OLDEST_SECONDS = 3 * 24 * HOUR
NAMES_SECONDS = 300
RENAMED = "renamed repositories"

log = logging.getLogger(__name__)


def catch_up(database: Database, github: GitHub, repositories: Iterable[str]) -> None:
    _ask_each(database, repositories, partial(_poll, database, github))


def begin(database: Database, repositories: Iterable[str]) -> None:
    """Sets where polling starts. Comments from before the bot's first visit are ignored."""
    with database.transaction() as session:
        for name in repositories:
            if (cursor := mark(session, _cursor(name))) is None:
                set_mark(session, _cursor(name), int(time.time()))
            elif cursor > time.time() + OVERLAP_SECONDS:
                # It was set while the clock was ahead.
                set_mark(session, _cursor(name), int(time.time() - OVERLAP_SECONDS))


def learn_names(database: Database, github: GitHub, repositories: Iterable[str]) -> None:
    """Stores each repository's current name, since after a rename deliveries come under the new one."""

    def learn(name: str) -> None:
        current = github.describe(name).name
        if current.lower() != name.lower():
            with database.transaction() as session:
                set_mark(session, RENAMED, mark(session, RENAMED, {}) | {name: current.lower()})

    _ask_each(database, repositories, learn)


def current_names(session: Session, repositories: Collection[str]) -> dict[str, str]:
    """Maps each new name on GitHub, in lower case, to the one in the settings."""
    return {now: name for name, now in mark(session, RENAMED, {}).items() if name in repositories}


def _ask_each(database: Database, repositories: Iterable[str], ask: Callable[[str], None]) -> None:
    for name in repositories:
        with database.reading() as session:
            if rate.must_wait(session):
                return
        try:
            ask(name)
        except RateLimitError as error:
            rate.keep_silent(database, error)
        except GitHubError as error:
            log.warning("%s can't be polled: %s", name, error)


def _poll(database: Database, github: GitHub, name: str) -> None:
    begin(database, [name])
    with database.reading() as session:
        cursor, known = mark(session, _cursor(name)), mark(session, _etags(name), {})
    # In whole hours, since an ETag holds only while the request stays the same.
    since = max(cursor, math.ceil((time.time() - OLDEST_SECONDS) / HOUR) * HOUR)
    etags, newest_first = dict(known), {"sort": "updated", "direction": "desc"}
    recent = newest_first | {"since": f"{datetime.fromtimestamp(since, UTC):%FT%TZ}"}
    with github.repository(name) as remote:
        listed = _changed_list(remote, "/pulls", newest_first | {"state": "open"}, etags)
        pulls = list(takewhile(lambda pull: _updated(pull) >= since, listed))
        comments = list(_changed_list(remote, "/issues/comments", recent, etags))
    # Pushes first: a command on a fork is judged by what is known of its head.
    for event in (
        *(polled_pull_request(name, pull) for pull in pulls),
        *(polled_comment(name, comment) for comment in sorted(comments, key=lambda each: each["id"])),
    ):
        if event:
            inbox.receive(database, event)
    if etags != known or pulls or comments:
        newest = max(map(_updated, [*pulls, *comments]), default=0)
        with database.transaction() as session:
            set_mark(session, _cursor(name), max(cursor, newest - OVERLAP_SECONDS))
            set_mark(session, _etags(name), etags)


def _changed_list(remote: Repository, path: str, query: Payload, etags: dict[str, str]) -> Iterator[Payload]:
    """Yields nothing if the first page has the ETag in `etags`, and puts the new one there otherwise."""
    for page in count(1):
        etag = etags.get(path) if page == 1 else None
        headers, items = get_if_changed(remote, path, {**query, "per_page": 100, "page": page}, etag)
        if page == 1 and "etag" in headers:
            etags[path] = headers["etag"]
        yield from items or ()
        if not items or 'rel="next"' not in headers.get("link", ""):
            return


def _updated(shape: Payload) -> int:
    return int(datetime.fromisoformat(shape["updated_at"]).timestamp())


def _cursor(repository: str) -> str:
    return f"polled {repository}"


def _etags(repository: str) -> str:
    return f"etags of {repository}"
