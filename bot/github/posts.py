"""What the bot can put on GitHub. Each value is a post's whole content, never a change to it."""

from typing import Annotated, Literal

from pydantic import Field

from oddlane.bot.reports.markdown import COMMENT_CHARACTERS
from oddlane.bot.reports.text import shorten
from oddlane.jobs.data import Data

MARKER = "<!-- oddlane "
CLOSED_TAG = "[//]: # (closed)"


def is_ours(body: str) -> bool:
    return body.lstrip().startswith(MARKER)


def _name_tag(key: str) -> str:
    # A link definition that nothing uses: Markdown shows nothing for it.
    return f"[//]: # ({key})"


def bears_key(body: str | None, key: str) -> bool:
    """Whether a post is ours and has this key. Only its top is read, which holds no one else's text."""
    return body is not None and is_ours(body) and body.splitlines()[1:2] == [_name_tag(key)]


def was_closed_by_us(body: str | None) -> bool:
    return (body or "").splitlines()[2:3] == [CLOSED_TAG]


class Writing(Data):
    repository: str
    marker: dict[str, str | int]
    """For programs, such as job=17 state=running."""
    body: str

    def text(self, key: str) -> str:
        """Returns the text, tagged with its key. A job's id won't do: each Actions run counts from 1."""
        fields = " ".join(f"{name}={value}" for name, value in self.marker.items())
        top = "\n".join([f"{MARKER}{fields} -->", *self._tags(key)])
        return shorten(f"{top}\n\n{self.body}", COMMENT_CHARACTERS)

    def _tags(self, key: str) -> list[str]:
        return [_name_tag(key)]


class Issue(Writing):
    kind: Literal["issue"] = "issue"
    title: str
    closed: bool = False
    """An issue that was never filed is not filed just to be closed. One that a person closed stays closed."""

    def _tags(self, key: str) -> list[str]:
        return [_name_tag(key), CLOSED_TAG] if self.closed else [_name_tag(key)]


class Comment(Writing):
    kind: Literal["comment"] = "comment"
    number: int | None
    """With `commit`, only what the commit's message says."""
    commit: str | None = None
    """It goes on the pull request that brought this commit, and GitHub is asked which that is."""
    landed_by_bot: bool = False
    """The project closes pull requests instead of merging them, as PyTorch does, so GitHub may know none."""
    only_to_correct: bool = False
    """Worth an edit if the comment is there, but not a new comment."""
    progress: bool = False
    """More will follow, so it can wait, and it doesn't bring back a comment that someone deleted."""
    otherwise: Issue | None = None
    """What to post instead if the thread is locked or gone, or no pull request brought `commit`."""


ReactionName = Literal["eyes", "+1", "confused"]


class Reaction(Data):
    kind: Literal["reaction"] = "reaction"
    repository: str
    number: int
    comment_id: int
    content: ReactionName


class Annotation(Data):
    path: str
    line: int
    title: str
    message: str


Conclusion = Literal["success", "failure", "neutral", "cancelled", "action_required"]


class Check(Data):
    """A check run. Only an App can make one, so under a token it becomes a commit status."""

    kind: Literal["check"] = "check"
    repository: str
    commit: str
    name: str
    conclusion: Conclusion | None
    """None while it runs."""
    title: str
    summary: str
    annotations: tuple[Annotation, ...] = ()
    link: str | None = None


Post = Annotated[Comment | Issue | Reaction | Check, Field(discriminator="kind")]
