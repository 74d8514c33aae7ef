"""What exists on the stand-in GitHub."""

import itertools
from dataclasses import dataclass, field
from datetime import UTC, datetime

_ids = itertools.count(1000)


def new_id():
    return next(_ids)


def now():
    return datetime.now(UTC).replace(microsecond=0)


@dataclass(eq=False)
class Comment:
    issue: "Issue" = field(repr=False)
    author: str
    body: str
    through_api: bool = False
    id: int = field(default_factory=new_id)
    created_at: datetime = field(default_factory=now)
    edited_at: datetime | None = None
    earlier_bodies: list[str] = field(default_factory=list)
    reactions: list[tuple[str, str]] = field(default_factory=list)

    @property
    def updated_at(self):
        return self.edited_at or self.created_at

    def delete(self):
        self.issue.comments.remove(self)


@dataclass
class Branches:
    """What makes an issue a pull request."""

    head: str
    base: str
    fork: bool
    base_ref: str = "main"
    pushed_at: datetime = field(default_factory=now)
    draft: bool = False
    brought: tuple[str, ...] = ()
    """The commits that merging it put on the branch."""


@dataclass(eq=False)
class Issue:
    repository: "Repository" = field(repr=False)
    number: int
    author: str
    title: str
    body: str
    pull: Branches | None = None
    through_api: bool = False
    state: str = "open"
    locked: bool = False
    id: int = field(default_factory=new_id)
    created_at: datetime = field(default_factory=now)
    updated_at: datetime = field(default_factory=now)
    comments: list[Comment] = field(default_factory=list)

    @property
    def replies(self):
        """The comments that the bot wrote."""
        return [comment for comment in self.comments if comment.through_api]


@dataclass(eq=False)
class Repository:
    name: str
    writers: set[str]
    installed: bool = True
    """Whether the bot's credentials may write here."""
    private: bool = False
    has_issues: bool = True
    """A new fork has Issues off."""
    parent: "Repository | None" = None
    """What it is a fork of."""
    messages: dict[str, str] = field(default_factory=dict)
    """Of commits."""
    id: int = field(default_factory=new_id)
    issues: dict[int, Issue] = field(default_factory=dict)
    check_runs: list[dict] = field(default_factory=list)
    statuses: list[dict] = field(default_factory=list)

    def issue(self, title="A kernel changed", *, author="reporter", body="", number=None, **more):
        number = number or max(self.issues, default=0) + 1
        self.issues[number] = Issue(self, number, author, title, body, **more)
        return self.issues[number]

    def pull_request(self, head, base, *, fork=False, draft=False, author="contributor", **more):
        return self.issue("A change", author=author, pull=Branches(head, base, fork, draft=draft), **more)

    def merged(self, number, *commits):
        """The pull request that brought these commits. For the same number again, it brought these too."""
        issue = self.issues.get(number) or self.issue("A change", author="contributor", number=number)
        issue.pull = issue.pull or Branches(commits[-1], commits[-1], fork=False)
        issue.state, issue.pull.brought = "closed", (*issue.pull.brought, *commits)
        return issue

    def landed_by_bot(self, number, commit, message):
        """As in PyTorch: the pull request is closed, not merged, and only the commit's message names it."""
        self.messages[commit] = message
        return self.pull_request(commit, commit, number=number, state="closed")

    @property
    def comments(self):
        return [comment for issue in self.issues.values() for comment in issue.comments]

    @property
    def filed(self):
        """The issues that the bot opened."""
        return [issue for issue in self.issues.values() if issue.through_api]
