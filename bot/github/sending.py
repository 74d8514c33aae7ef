"""Makes GitHub agree with one post. Each function can be cut short at any point and called again."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

from github.GithubObject import NotSet
from github.Issue import Issue as RemoteIssue
from github.Repository import Repository

from oddlane.bot.github.client import GitHub
from oddlane.bot.github.errors import GitHubError, GoneError
from oddlane.bot.github.posts import (
    Annotation,
    Check,
    Comment,
    Issue,
    Post,
    Reaction,
    bears_key,
    was_closed_by_us,
)
from oddlane.bot.reports.text import shorten

TITLE_CHARACTERS = 255
STATUS_CHARACTERS = 140
SUMMARY_BYTES = 65_535
ANNOTATIONS_PER_REQUEST = 50
# By a token that can't ask for its own issues by name.
MOST_ISSUES_READ = 1000
# A status has no neutral state, and what was not tested must never look like a pass.
STATUS_FOR = {
    None: "pending",
    "action_required": "pending",
    "success": "success",
    "failure": "failure",
    "neutral": "error",
    "cancelled": "error",
}


class Remote(NamedTuple):
    """Where a post is on GitHub, if that is worth keeping."""

    id: int | None = None
    thread: int | None = None


@dataclass(frozen=True)
class Attempt:
    key: str
    remote: Remote
    may_create: bool
    """False while an earlier attempt that got no answer may still take effect."""

    def before_creating(self) -> None:
        if not self.may_create:
            raise GitHubError("GitHub did not answer an earlier attempt in time, and may still carry it out.")


def send(github: GitHub, post: Post, attempt: Attempt) -> Remote:
    match post:
        case Comment():
            return _comment(github, post, attempt)
        case Issue():
            return Remote(_issue(github, post, attempt))
        case Reaction():
            with github.repository(post.repository) as remote:
                remote.get_issue(post.number).get_comment(post.comment_id).create_reaction(post.content)
        case Check():
            with github.repository(post.repository) as remote:
                if github.is_app:
                    _check_run(remote, post, attempt)
                else:
                    _status(remote, post)
    return Remote()


def _comment(github: GitHub, post: Comment, attempt: Attempt) -> Remote:
    text = post.text(attempt.key)
    # Under the same key, another commit may belong to another pull request.
    if attempt.remote.id is not None and (post.commit is None or post.only_to_correct):
        try:
            with github.repository(post.repository) as remote:
                url = f"{remote.url}/issues/comments/{attempt.remote.id}"
                remote.requester.requestJsonAndCheck("PATCH", url, input={"body": text})
            return attempt.remote
        except GoneError:
            if post.progress:
                return attempt.remote
    number = _pull_request_of(github, post, post.commit) if post.commit else post.number
    if number is None:
        raise GoneError(f"GitHub knows no pull request in {post.repository} that brought the commit.")
    with github.repository(post.repository) as remote:
        thread = remote.get_issue(number)
        for comment in thread.get_comments():
            if bears_key(comment.body, attempt.key) and github.may_have_written(comment.user):
                if comment.body != text:
                    comment.edit(text)
                return Remote(comment.id, number)
        if post.only_to_correct:
            return Remote()
        attempt.before_creating()
        return Remote(thread.create_comment(text).id, number)


def _pull_request_of(github: GitHub, post: Comment, commit: str) -> int | None:
    """Finds the commit's pull request here. Its message, and GitHub's list, may name upstream's instead."""
    name = github.describe(post.repository).name
    with github.repository(post.repository) as remote:
        pulls = remote.get_commit(commit).get_pulls()
        merged = [pull.number for pull in pulls if pull.merged_at and pull.base.repo.full_name == name]
        if merged:
            return post.number if post.number in merged else merged[0]
        if post.landed_by_bot:
            address = rf"/({re.escape(name)}|{re.escape(post.repository)})/pull/{post.number}\b"
            if re.search(address, remote.get_git_commit(commit).message, re.IGNORECASE):
                return post.number
    return None


def _issue(github: GitHub, post: Issue, attempt: Attempt) -> int | None:
    """Files or edits the issue. One that was deleted is filed again, unless it would only be closed."""
    if attempt.remote.id is not None:
        with suppress(GoneError), github.repository(post.repository) as remote:
            return _edit_issue(remote.get_issue(attempt.remote.id), post, attempt.key)
    with github.repository(post.repository) as remote:
        candidates: Iterable[RemoteIssue] = remote.get_issues(state="all", creator=github.login)
        if github.is_nameless:
            recent = remote.get_issues(state="all", sort="updated")
            candidates = chain(candidates, islice(recent, MOST_ISSUES_READ))
        for issue in candidates:
            if bears_key(issue.body, attempt.key) and github.may_have_written(issue.user):
                return _edit_issue(issue, post, attempt.key)
        if post.closed:
            return None
        attempt.before_creating()
        return remote.create_issue(shorten(post.title, TITLE_CHARACTERS), post.text(attempt.key)).number


def _edit_issue(issue: RemoteIssue, post: Issue, key: str) -> int:
    number, fields = issue.number, {"title": shorten(post.title, TITLE_CHARACTERS), "body": post.text(key)}
    # The state is set only when oddlane's own changes, so a person may close or reopen the issue.
    if post.closed != was_closed_by_us(issue.body):
        fields["state"] = "closed" if post.closed else "open"
    issue.requester.requestJsonAndCheck("PATCH", issue.url, input=fields)
    return number


def _status(remote: Repository, check: Check) -> None:
    # GitHub refuses a description with a character of four bytes.
    description = shorten("".join(each for each in check.title if ord(each) < 0x10000), STATUS_CHARACTERS)
    remote.get_commit(check.commit).create_status(
        STATUS_FOR[check.conclusion], check.link or NotSet, description, check.name
    )


def _check_run(remote: Repository, check: Check, attempt: Attempt) -> None:
    earlier = remote.get_commit(check.commit).get_check_runs(check_name=check.name, filter="all")
    run = next((each for each in earlier if each.external_id == attempt.key), None)
    # Annotations add up on GitHub, so those that an interrupted attempt left there are not sent again.
    unsent = check.annotations[run.output.annotations_count if run else 0 :]
    for start in range(0, len(unsent) or 1, ANNOTATIONS_PER_REQUEST):
        fields = _check_fields(check, unsent[start : start + ANNOTATIONS_PER_REQUEST])
        if run is None:
            attempt.before_creating()
            run = remote.create_check_run(check.name, check.commit, external_id=attempt.key, **fields)
        else:
            run.edit(**fields)


def _check_fields(check: Check, annotations: tuple[Annotation, ...]) -> dict[str, Any]:
    output = {
        "title": shorten(check.title, TITLE_CHARACTERS),
        "summary": check.summary.encode()[:SUMMARY_BYTES].decode(errors="ignore"),
        "annotations": [
            {
                "path": each.path,
                "start_line": each.line,
                "end_line": each.line,
                "annotation_level": "failure",
                "title": shorten(each.title, TITLE_CHARACTERS),
                "message": shorten(each.message, SUMMARY_BYTES // 4),
            }
            for each in annotations
        ],
    }
    return {
        "status": "completed" if check.conclusion else "in_progress",
        "conclusion": check.conclusion or NotSet,
        "details_url": check.link or NotSet,
        "output": output,
    }
