"""Why a command started nothing, and what to type instead."""

from oddlane.bot.commands.grammar import LONGEST_LINE, MOST_COMMANDS
from oddlane.bot.commands.model import MistakeError, Problem
from oddlane.bot.reports.bisection.naming import short
from oddlane.bot.reports.markdown import code, prose
from oddlane.bot.wording.replies import USAGE
from oddlane.jobs.errors import OddlaneError, UnableError
from oddlane.jobs.queue.specs import FUZZ_TARGETS

PROBLEMS: dict[Problem, str] = {
    "unknown command": "{} is not a command.",
    "unknown option": "{} is not an option of this command.",
    "not in comments": "{} can't be used in a comment: it takes no paths, addresses or shell commands.",
    "no value": "{} needs a value.",
    "given twice": "{} is given twice.",
    "bad value": "{} is not a value for that option.",
    "stray word": "{} is one word too many.",
    "no subject": "There is nothing to {verb}: name a case, or add a fenced block marked `python`.",
    "issue changed": "The issue has changed since your comment, so its script may not be the one that you "
    "saw. Look at it, and ask again.",
    "several scripts": "The comment has more than one `python` block, and only one can be the subject.",
    "too many commands": f"A comment can hold at most {MOST_COMMANDS} commands.",
    "too long": f"A command can be at most {LONGEST_LINE:,} characters long.",
}
NEEDS_WRITE_PERMISSION = "Only someone with write permission on this repository can start or stop work."

# These become a UsageError's message, so they are plain text.
NEEDS_BOTH_ENDS = "Outside a pull request, bisect needs both ends, such as `--good 3.3.1 --bad 3.4.0`."
CHECK_NEEDS_A_SCRIPT = "`--check` needs a script as its subject, not a case."
REDUCE_NEEDS_A_SCRIPT = "`reduce` needs a script as its subject, not a case."
BAD_GIVEN_TWICE = "`--bad` and `--with` both name the revision that fails. Give one."
ONE_RELEASE_EACH = "In a comment, `--with` takes one release of each project."
ONLY_TESTS = "The script only defines tests, and nothing runs them. Post one that calls the failing test."
OUR_OWN_FAULT = "oddlane itself failed, and its log says how."


def mistake(error: MistakeError) -> str:
    problem = PROBLEMS[error.problem].format(code(error.word, 80), verb=error.verb)
    if error.corrected:
        return f"{problem} Did you mean {code(error.corrected, LONGEST_LINE)}?"
    if error.verb in USAGE:
        return f"{problem} The form is `{USAGE[error.verb]}`."
    return f"{problem} `/oddlane help` lists the commands."


def permission_unknown(error: OddlaneError) -> str:
    return (
        f"oddlane's credentials may not look up who can write here, so it starts nothing. {prose(str(error))}"
    )


def not_started(error: OddlaneError) -> str:
    advice = " Ask again once that is fixed." if isinstance(error, UnableError) else ""
    return f"Nothing was started. {prose(str(error))}{advice}"


def head_moved(head: str) -> str:
    return (
        "The fork's head moved after your comment, or too close to it to be sure which commit you saw. "
        f"It is now `{short(head)}`: look at that, and ask again."
    )


def not_a_revision(typed: str, project: str, *, on_pull_request: bool) -> str:
    own = ", or one of this pull request's own" if on_pull_request else ""
    return f"`{typed}` is not a release, a nightly or a commit on the branches of {project}{own}."


def not_public(project: str) -> str:
    return f"`{project}` is not known to be public, so its results are posted only in its own repositories."


def nothing_to_check(project: str) -> str:
    return f"Add a fenced block marked `python`, or set `check` under `[projects.{project}]` in the settings."


def minutes_out_of_range(most: int) -> str:
    return f"In a comment, `--minutes` takes a number above 0 and up to {most}."


def cannot_fuzz(target: str | None, project: str) -> str:
    why = f"There are no programs for `{target}`." if target else f"No target of {project} has programs."
    return f"{why} `--target` takes {', '.join(FUZZ_TARGETS)}."


def check_needs_its_commit(project: str) -> str:
    return f"The configured check runs in a checkout of {project}, so `--with` can't name a release of it."
