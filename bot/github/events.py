"""The few things that happen on GitHub and matter here, read from its JSON."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypedDict

from pydantic import AwareDatetime, Field, ValidationError

from oddlane.bot.github.posts import is_ours
from oddlane.jobs.data import Data, digest
from oddlane.jobs.errors import UsageError

CommitId = Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]
Payload = Mapping[str, Any]
PULL_REQUEST_ACTIONS = (
    "opened",
    "reopened",
    "synchronize",
    "closed",
    "ready_for_review",
    "converted_to_draft",
)


class Place(TypedDict):
    repository: str
    number: int


class InThread(Data):
    repository: str
    """Spelled as in the settings."""
    number: int = Field(gt=0, lt=2**31)

    @property
    def thread(self) -> str:
        return f"{self.repository}#{self.number}"

    @property
    def place(self) -> Place:
        """For making another value in the same thread."""
        return {"repository": self.repository, "number": self.number}


class PullRequest(InThread):
    """A pull request as it stood at one moment."""

    open: bool
    head: CommitId
    base: CommitId
    base_branch: str
    fork: bool
    draft: bool = False
    source_pushed_at: AwareDatetime | None
    """When any branch of the repository that holds the head was last pushed to."""

    @classmethod
    def read(cls, repository: str, shape: Payload) -> Self:
        source = shape["head"]["repo"] or {}  # A deleted fork is null.
        return cls(
            repository=repository,
            number=shape["number"],
            open=shape["state"] == "open",
            head=shape["head"]["sha"],
            base=shape["base"]["sha"],
            base_branch=shape["base"]["ref"],
            # Not `repository`, which may be a former name.
            fork=source.get("full_name") != shape["base"]["repo"]["full_name"],
            draft=shape.get("draft", False),
            source_pushed_at=source.get("pushed_at"),
        )


class Commented(InThread):
    kind: Literal["commented"] = "commented"
    id: int = Field(gt=0, lt=2**63)
    author: str
    body: str = Field(max_length=262_144)
    at: AwareDatetime
    on_pull_request: bool
    issue_body: str | None = None
    """The issue's text when the comment was made. A delivery has it, and a poll doesn't."""

    @property
    def key(self) -> str:
        return f"comment-{self.id}"


class PullRequestChanged(InThread):
    """A hint to look again. Deliveries come in any order, so what counts is what GitHub says then."""

    kind: Literal["pull-request"] = "pull-request"
    head: CommitId
    at: AwareDatetime
    action: str

    @property
    def key(self) -> str:
        return f"pull-request-{digest(self.model_dump_json())}"


class MergeGroupChanged(InThread):
    """A merge queue asks for checks on a commit, or has dropped it. `number` is its last pull request."""

    kind: Literal["merge-group"] = "merge-group"
    head: CommitId
    base: CommitId
    base_branch: str
    destroyed: bool

    @property
    def key(self) -> str:
        return f"merge-group-{digest(self.model_dump_json())}"


class Accepted(InThread):
    """An internal event: a comment's commands are accepted, and wait for their revisions to resolve."""

    kind: Literal["accepted"] = "accepted"
    comment: Commented
    pull_request: PullRequest | None
    issue_script: str | None = None
    """The code in the issue, for a `bisect` with no other test."""

    @property
    def key(self) -> str:
        return f"accepted-{self.comment.id}"


Event = Commented | PullRequestChanged | MergeGroupChanged | Accepted


def read_delivery(name: str, payload: Any, repositories: Mapping[str, str]) -> Event | None:
    """Parses a delivery, or returns None. `repositories` maps a name in lower case to its spelling."""
    if name not in ("issue_comment", "pull_request", "pull_request_target", "merge_group"):
        return None
    try:
        repository, action = repositories.get(payload["repository"]["full_name"].lower()), payload["action"]
        if repository is None:
            return None
        if name == "issue_comment":
            return _comment(repository, payload["issue"], payload["comment"]) if action == "created" else None
        if name == "merge_group":
            return _merge_group(repository, payload["merge_group"], action)
        if action in PULL_REQUEST_ACTIONS or "base" in payload.get("changes", {}):
            return _pull_request_change(repository, payload["pull_request"], action)
    except (KeyError, TypeError, AttributeError, ValidationError):
        raise UsageError(f"This is not what GitHub sends for {name}.") from None
    return None


def polled_pull_request(repository: str, shape: Payload) -> PullRequestChanged:
    return _pull_request_change(repository, shape, "polled")


def polled_comment(repository: str, shape: Payload) -> Commented | None:
    # Someone else may have edited the words into it, and editing starts nothing.
    if shape["created_at"] != shape["updated_at"]:
        return None
    on_pull_request = shape["html_url"].split("/")[-2] == "pull"
    issue = {"number": shape["issue_url"].rpartition("/")[2], "pull_request": on_pull_request or None}
    return _comment(repository, issue, shape)


def may_hold_commands(body: str, author_type: str) -> bool:
    """A token may be a maintainer's own, so the bot knows its comments by their marker, not their author."""
    return "/oddlane" in body.lower() and author_type != "Bot" and not is_ours(body)


def _comment(repository: str, issue: Payload, comment: Payload) -> Commented | None:
    if not comment["user"] or not may_hold_commands(comment["body"] or "", comment["user"].get("type")):
        return None
    return Commented(
        repository=repository,
        number=issue["number"],
        id=comment["id"],
        author=comment["user"]["login"],
        body=comment["body"],
        at=comment["created_at"],
        on_pull_request=issue.get("pull_request") is not None,
        issue_body=(issue["body"] or "") if "body" in issue else None,
    )


def _pull_request_change(repository: str, shape: Payload, action: str) -> PullRequestChanged:
    return PullRequestChanged(
        repository=repository,
        number=shape["number"],
        head=shape["head"]["sha"],
        at=shape["updated_at"],
        action=action,
    )


def _merge_group(repository: str, shape: Payload, action: str) -> MergeGroupChanged | None:
    if action not in ("checks_requested", "destroyed"):
        return None
    # Such as gh-readonly-queue/main/pr-41-COMMIT. The number only labels the job: nothing is posted there.
    named = re.search(r"/pr-([0-9]+)-[^/]*$", shape["head_ref"])
    return MergeGroupChanged(
        repository=repository,
        number=int(named[1]) if named else 1,
        head=shape["head_sha"],
        base=shape["base_sha"],
        base_branch=shape["base_ref"].removeprefix("refs/heads/"),
        destroyed=action == "destroyed",
    )
