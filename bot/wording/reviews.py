"""A pull request's checks, and its one comment."""

from collections.abc import Sequence

from oddlane.bot.github.events import PullRequest
from oddlane.bot.github.posts import Check, Conclusion
from oddlane.bot.state.triggers import Part
from oddlane.bot.wording import refusals
from oddlane.bot.wording.jobs import revision
from oddlane.bot.wording.outcomes import Outcome
from oddlane.jobs.errors import OddlaneError

NAMES: dict[Part, str] = {"cases": "oddlane", "check": "oddlane check"}
COMMANDS: dict[Part, str] = {"cases": "/oddlane run", "check": "/oddlane check"}
CONCLUSIONS: dict[str | None, Conclusion | None] = {
    None: None,
    "pass": "success",
    "fail": "failure",
    "cancelled": "cancelled",
}
WORST_FIRST = ("fail", "unable", "refused", "cancelled", "pass")


def check(repository: str, head: str, part: Part, outcome: Outcome) -> Check:
    return Check(
        repository=repository,
        commit=head,
        name=NAMES[part],
        conclusion=CONCLUSIONS.get(outcome.verdict, "neutral"),
        title=outcome.title,
        # The same words all the while it runs, since every change is a write.
        summary=outcome.title if outcome.can_wait else outcome.text,
        annotations=outcome.annotations,
        link=outcome.page,
    )


def awaiting_a_maintainer(pull: PullRequest, part: Part) -> Check:
    title = f"Waiting for a maintainer to comment {COMMANDS[part]}"
    summary = (
        f"Code from a fork runs only when a maintainer has looked at it and comments `{COMMANDS[part]}`."
    )
    return _notice(pull, part, "action_required", title, summary)


def not_started(pull: PullRequest, part: Part, error: OddlaneError) -> Check:
    return _notice(pull, part, "neutral", "Not tested", refusals.not_started(error))


def nothing_touched(pull: PullRequest, part: Part) -> Check:
    return _notice(pull, part, "success", "Nothing to test", "It touches none of the project's `paths`.")


def marker(found: Sequence[Outcome]) -> dict[str, str | int]:
    running = [outcome for outcome in found if outcome.verdict is None]
    worst = running or sorted(found, key=lambda outcome: WORST_FIRST.index(outcome.verdict or ""))
    return worst[0].marker if worst else {"state": "done", "verdict": "skipped"}


def comment(head: str, found: Sequence[Outcome]) -> str:
    parts = [outcome.text for outcome in sorted(found, key=lambda each: not each.is_news) if outcome.verdict]
    if len(parts) < len(found):
        parts.append(f"Testing {revision(head)}. This comment will have the result.")
    why = "Unless its checks give another reason, it touches nothing that is tested."
    return "\n\n---\n\n".join(parts) or f"The head is now {revision(head)}, which was not tested. {why}"


def _notice(pull: PullRequest, part: Part, conclusion: Conclusion, title: str, summary: str) -> Check:
    named = {"repository": pull.repository, "commit": pull.head, "name": NAMES[part]}
    return Check(**named, conclusion=conclusion, title=title, summary=summary)
