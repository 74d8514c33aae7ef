"""Did the maintainer see this head? The comment is made at second 10, and the head is now B."""

from datetime import UTC, datetime

import pytest

from oddlane.bot.commands.approval import saw_the_head
from oddlane.bot.github.events import Commented, PullRequest, PullRequestChanged

PLACE = {"repository": "acme/toy", "number": 1}


def at(second):
    return datetime.fromtimestamp(second, UTC)


COMMENT = Commented(**PLACE, id=1, author="maintainer", body="/oddlane run", at=at(10), on_pull_request=True)


def seen(head, second, action="synchronize"):
    return PullRequestChanged(**PLACE, head=head * 40, at=at(second), action=action)


@pytest.mark.parametrize(
    ("thread", "fork_pushed_at", "approved"),
    [
        pytest.param([COMMENT], 9, True, id="no record, but the fork has been still"),
        pytest.param([COMMENT], 10, False, id="no record, and a push in the same second"),
        pytest.param([COMMENT], None, False, id="no record, and the fork is deleted"),
        pytest.param([seen("b", 5), COMMENT], 12, True, id="another branch of the fork was pushed"),
        pytest.param([COMMENT, seen("b", 5)], 12, True, id="an earlier push came late"),
        pytest.param([seen("b", 10), COMMENT], 10, True, id="the same second, push first"),
        pytest.param([COMMENT, seen("b", 10)], 10, False, id="the same second, comment first"),
        pytest.param([seen("b", 10, "polled"), COMMENT], 10, False, id="the same second, by the poll"),
        pytest.param(
            [seen("b", 5), COMMENT, seen("b", 11, "polled")], 5, True, id="the poll saw the comment"
        ),
        pytest.param([seen("a", 5), COMMENT], 11, False, id="the push was never delivered"),
        pytest.param([seen("b", 3), seen("a", 5), COMMENT], 11, False, id="forced back to an older head"),
        pytest.param([seen("b", 11), COMMENT], 9, False, id="the fork's own time lags"),
    ],
)
def test_approval(thread, fork_pushed_at, approved):
    commits = {"head": "b" * 40, "base": "0" * 40, "base_branch": "main"}
    pushed = fork_pushed_at and at(fork_pushed_at)
    pull = PullRequest(**PLACE, **commits, open=True, fork=True, source_pushed_at=pushed)
    assert saw_the_head(COMMENT, pull, thread) is approved
