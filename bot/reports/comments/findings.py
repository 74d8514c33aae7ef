"""What watching or a nightly run found, and what has become of it."""

from oddlane.bot.handlers.values import Affected, Ending, Finding
from oddlane.bot.reports.bisection import headline
from oddlane.bot.reports.bisection.naming import name_of, short
from oddlane.bot.reports.catalogue.markdown import DETAIL_CHARACTERS, ROWS_SHOWN
from oddlane.bot.reports.catalogue.wording import what_changed
from oddlane.bot.reports.comments.outcomes import bisected, with_page
from oddlane.bot.reports.comments.work import revision
from oddlane.bot.reports.markdown import cell, folded, prose
from oddlane.bot.reports.monitoring import not_covered

# The word for the marker and the title, and the sentence.
ENDINGS = {
    "fixed": ("fixed", "Fixed by {}."),
    "passes": ("fixed", "Passes again as of {}."),
    "reverted": ("reverted", "Reverted in {}, and it passes again."),
    "dropped": ("dropped", "A force push took the commit off the branch, which is now at {}."),
    "outlived its revert": (
        "withdrawn",
        "Blame withdrawn: it still fails after the revert in {}. "
        "This commit is not the cause, or not the only one.",
    ),
    "not reproduced": ("withdrawn", "Blame withdrawn: it no longer fails at {}, where it was seen to."),
    "not confirmed": ("withdrawn", "Withdrawn: a closer look at {} showed no change."),
    "duplicate": ("duplicate", "Narrowed to {}, which has a report already."),
}
FOUND_BY = {
    "watch": "oddlane found this by watching the branch.",
    "wheels": "oddlane found this in a new prebuilt wheel.",
    "nightly": "oddlane found this in a nightly run.",
}
PROVISIONAL = "The search is not over: this post is edited if it narrows the range."


def marker(finding: Finding) -> dict[str, str | int]:
    fields: dict[str, str | int] = {"job": finding.job_id, "state": "done", "verdict": finding.result.verdict}
    return fields | ({"since": word} if (word := _word(finding)) else {})


def title(finding: Finding) -> str:
    request, changes = finding.request, finding.result.changes
    if changes:
        text = headline(request, changes[0])
    else:
        ends = f"{short(request.good.revision)} and {short(request.bad.revision)}"
        text = f"{name_of(request.test)} changed between {request.project} {ends}"
    return f"[{word}] {text}" if (word := _word(finding)) else text


def body(finding: Finding, *, page: str | None) -> str:
    report = bisected(finding.request, finding.result)
    if finding.not_covered:
        report += f"\n\n{prose(not_covered(finding.not_covered))}"
    several = len(finding.affected) > 1 or not finding.result.changes
    cases = [_table(finding.affected)] if several else []
    if finding.open:
        why = f"{FOUND_BY[finding.flow]} It will say here if this is fixed or reverted, or if it was wrong."
        why = f"{PROVISIONAL} {why}" if finding.provisional else why
        return with_page(
            "\n\n".join([report, *(f"**What changed**\n\n{table}" for table in cases), why]), page
        )
    endings = dict.fromkeys(_sentence(each.ending) for each in finding.affected if each.ending)
    return with_page(
        "\n\n".join([f"**{' '.join(endings)}**", *cases, folded("The original report", report)]), page
    )


def _word(finding: Finding) -> str | None:
    words = [ENDINGS[each.ending.how][0] for each in finding.affected if each.ending]
    return None if finding.open else next((word for word in words if word != "withdrawn"), "withdrawn")


def _sentence(ending: Ending) -> str:
    return ENDINGS[ending.how][1].format(f"{prose(ending.project)} {revision(ending.revision)}")


def _table(affected: tuple[Affected, ...]) -> str:
    lines = ["| case | where | now |", "|---|---|---|"]
    for each in affected[:ROWS_SHOWN]:
        result = each.difference.after
        where = ", ".join(filter(None, [result.target, each.hardware]))
        now = (
            _sentence(each.ending) if each.ending else cell(what_changed(each.difference), DETAIL_CHARACTERS)
        )
        lines.append(f"| {cell(result.case, 80)} | {cell(where, 80)} | {now} |")
    more = len(affected) - ROWS_SHOWN
    return "\n".join(lines) + (f"\n\nAnd {more} more." if more > 0 else "")
