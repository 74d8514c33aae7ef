"""The answers to `help`, `status` and `cancel`."""

from collections.abc import Sequence

from oddlane.bot.wording.jobs import described, state_of
from oddlane.jobs.bisect.request import BY
from oddlane.jobs.queue.jobs import Job

USAGE = {
    "run": "/oddlane run [CASE...] [--target T]... [--with NAME==VERSION]...",
    "bisect": "/oddlane bisect [CASE] --good REV --bad REV [--project NAME] [--target T] [--stop-at LEVEL] "
    "[--by WHAT] [--hint NAME]... [--all] [--check]",
    "check": "/oddlane check [--target T] [--with NAME==VERSION]... [--strict]",
    "explain": "/oddlane explain [CASE] [--good REV] [--bad REV] [--project NAME] [--target T] "
    "[--with NAME==VERSION]...",
    "reduce": "/oddlane reduce [--good REV] [--bad REV] [--project NAME] [--target T] "
    "[--with NAME==VERSION]...",
    "fuzz": "/oddlane fuzz [--minutes N] [--seed N] [--target T]... [--operation NAME]... "
    "[--with NAME==VERSION]...",
    "status": "/oddlane status",
    "cancel": "/oddlane cancel",
    "help": "/oddlane help",
}
PURPOSE = {
    "run": "Runs cases, such as `nan` or `masked/*`. On a pull request, shows what it changes.",
    "bisect": "Finds where a result changed. On a pull request, the ends default to its base and head.",
    "check": "Looks for undefined lanes and stray accesses in the project's own kernels.",
    "explain": "Finds the compiler's layer and the switch that makes a failure go, with a workaround.",
    "reduce": "Shrinks a script while it fails in the same way.",
    "fuzz": "Runs generated programs. On a pull request, shows those that only its head gets wrong.",
    "status": "Lists what is running in this thread.",
    "cancel": "Stops it.",
    "help": "Shows this.",
}
HELP = "\n".join(
    [
        "Start a line with one of these:\n",
        *(f"- `{USAGE[verb]}`<br>{purpose}" for verb, purpose in PURPOSE.items()),
        "\nA fenced `python` block in the same comment is the subject of `bisect`, `check`, `explain` or "
        "`reduce`. It exits 0 when right, and 125 when it can't tell. With none, all but `check` take the "
        "code in the issue. A `REV` is a release, a nightly's date or a commit. `--by` takes "
        f"`{'`, `'.join(BY)}` or `metric:NAME`. Starting or stopping work needs write permission.",
    ]
)
NOTHING_RUNNING = "Nothing is running in this thread."
EACH_RUN_ALONE = (
    "Under GitHub Actions each command is a workflow run of its own. "
    "Its reply links to that run: follow it or cancel it there."
)
CANCELLED_BEFORE_ITS_START = "Cancelled before it started."


def status(running: Sequence[Job]) -> str:
    return (
        "\n".join(f"- Job {job.id}: {described(job.spec)}. {state_of(job)}" for job in running)
        or NOTHING_RUNNING
    )


def cancelled(job_ids: Sequence[int]) -> str:
    if not job_ids:
        return NOTHING_RUNNING
    return f"Cancelled job{'s' if len(job_ids) > 1 else ''} {', '.join(map(str, job_ids))}."
