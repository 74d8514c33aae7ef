"""A maintainer's command approves the commit that they were looking at, and no later one.

A comment doesn't say which commit that was, and a commit's own dates are whatever its author likes. So this
goes by times that GitHub stamps, which are whole seconds; when they can't settle it, the answer is no.
"""

from collections.abc import Sequence

from oddlane.bot.github.events import Commented, Event, PullRequest, PullRequestChanged


def saw_the_head(comment: Commented, pull: PullRequest, thread: Sequence[Event]) -> bool:
    """Whether the commenter saw the current head. `thread` is the pull request's events, as they arrived."""
    keys = [event.key for event in thread]
    came_first = set(keys[: keys.index(comment.key)])
    earlier: list[PullRequestChanged] = []
    later: list[PullRequestChanged] = []
    for event in thread:
        if isinstance(event, PullRequestChanged):
            # A poll looks long after the second that it reports, so it can't break a tie.
            tie = event.at == comment.at and event.key in came_first and event.action != "polled"
            (earlier if event.at < comment.at or tie else later).append(event)
    if any(event.action == "synchronize" or event.head != pull.head for event in later):
        return False
    # Of several events in one second, the last to arrive counts.
    if earlier and max(reversed(earlier), key=lambda event: event.at).head == pull.head:
        return True
    return pull.source_pushed_at is not None and pull.source_pushed_at < comment.at
