"""The step summary of a GitHub Actions job, and what `oddlane action` refuses."""

from collections.abc import Sequence
from pathlib import Path

from oddlane.bot.github.posts import Check, Post, Writing
from oddlane.bot.reports.markdown import COMMENT_CHARACTERS, block, code, prose
from oddlane.bot.state.monitors import MonitorRun
from oddlane.bot.wording import nightly

NOT_IN_ACTIONS = (
    "`oddlane action` runs inside a GitHub Actions job, "
    "which sets GITHUB_EVENT_NAME, GITHUB_EVENT_PATH and GITHUB_REPOSITORY."
)
NO_TOKEN = "The step has no token. Give it ODDLANE_GITHUB_TOKEN: ${{ github.token }} under `env`."
NOT_A_PULL_REQUEST = "GITHUB_EVENT_PATH does not hold what GitHub sends for pull_request."
NOTHING_TO_DO = "This event asks nothing of oddlane."
NOTHING_TESTED = "Nothing was tested: the pull request is closed or a draft, or touches no tested path."
FORK = (
    "**Not tested.** Code from a fork runs only when a maintainer has looked at it "
    "and comments `/oddlane run`."
)
PERMISSIONS = "The job needs write permission for `issues`, `pull-requests` and `statuses`."


def unknown_event(name: str, known: Sequence[str]) -> str:
    return f"oddlane does not handle the event {name!r}. It handles {', '.join(known)}."


def unreadable_event(path: Path, error: Exception) -> str:
    why = error.strerror if isinstance(error, OSError) else "it is not JSON"
    return f"The event in {path} can't be read: {why}."


def no_project_tests(repository: str) -> str:
    key = code(f'repository = "{repository}"')
    return f"**Not tested.** No project in the settings has {key}, or its `pull_requests` is off."


def stopped(problem: str) -> str:
    return f"**oddlane could not run.**\n\n{block(problem)}"


def replies(posts: Sequence[Post], unsent: Sequence[str], errors: Sequence[str]) -> str:
    return _joined(_bodies(posts), unsent, errors) or NOTHING_TO_DO


def checks(posts: Sequence[Post], unsent: Sequence[str], errors: Sequence[str]) -> str:
    results = [post.summary for post in posts if isinstance(post, Check)]
    return _joined(results, unsent, errors) or NOTHING_TESTED


def night(
    runs: Sequence[MonitorRun], problems: nightly.Problems, posts: Sequence[Post], unsent: Sequence[str]
) -> str:
    return _joined(
        [*_bodies(posts), block(nightly.terminal(runs, problems), most=COMMENT_CHARACTERS)], unsent
    )


def _bodies(posts: Sequence[Post]) -> list[str]:
    return [post.body for post in posts if isinstance(post, Writing)]


def _joined(parts: Sequence[str], unsent: Sequence[str], errors: Sequence[str] = ()) -> str:
    warnings = [f"**Not handled.** {prose(error)}" for error in errors]
    warnings += [f"**Not posted.** {prose(problem)}" for problem in unsent]
    if any("answered 403" in problem for problem in (*unsent, *errors)):
        warnings.append(PERMISSIONS)
    return "\n\n---\n\n".join(filter(None, ["\n\n".join(warnings), *parts]))
