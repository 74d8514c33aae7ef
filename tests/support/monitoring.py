"""What the conversations about watching share."""

import pytest

from tests.support.github.scene import marker


@pytest.fixture
def watch(scene):
    """Starts the bot, or starts it again, and lets it look at the branch once."""

    def begin(scripts="a", **keys):
        scene.start(**{"scripts": scripts, "watch": True, "comment_on_culprits": True} | keys)
        scene.watch()

    return begin


def land(scene, number, **numbers):
    """Merges a pull request that sets some numbers. Returns it, and its commit."""
    commit = scene.sums.set(f"Speed up {' and '.join(numbers)} (#{number})", **numbers)
    return scene.repository.merged(number, commit), commit


def revert(sums, culprit, **numbers):
    reverting = sums.set(f'Revert "Speed up a"\n\nThis reverts commit {culprit}.', **numbers)
    sums.tidy()
    return reverting


def regressions(repository):
    """The bot's comments and issues about regressions that have not ended."""
    posts = [*(each for each in repository.comments if each.through_api), *repository.filed]
    return [post for post in posts if not {"since", "outage"} & marker(post).keys()]


def outage(repository):
    """The one issue that says what stops the bot, if there is any."""
    issues = [issue for issue in repository.filed if "outage" in marker(issue)]
    assert len(issues) <= 1
    return issues[0] if issues else None
