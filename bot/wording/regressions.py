"""What watching or a nightly run found, and what has become of it."""

from oddlane.bot.reports import explain
from oddlane.bot.reports.bisection import headline
from oddlane.bot.reports.bisection.naming import name_of, short
from oddlane.bot.reports.catalogue.markdown import DETAIL_CHARACTERS, table
from oddlane.bot.reports.catalogue.wording import what_changed
from oddlane.bot.reports.markdown import cell, code, folded, prose
from oddlane.bot.state.regressions import Affected, Ending, Regression
from oddlane.bot.wording import fuzzing
from oddlane.bot.wording.jobs import revision
from oddlane.bot.wording.monitoring import not_covered
from oddlane.bot.wording.outcomes import bisected, with_page

# The word for the marker and the title, and the sentence.
ENDINGS = {
    "fixed": ("fixed", "Fixed by {}."),
    "passes": ("fixed", "Passes as of {}."),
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
OLD = "old fault"
PROVISIONAL = "The search is not over: this post is edited if it narrows the range."


def marker(regression: Regression) -> dict[str, str | int]:
    fields: dict[str, str | int] = {
        "job": regression.job_id,
        "state": "done",
        "verdict": regression.result.verdict,
    }
    return fields | ({"since": word} if (word := _word(regression)) else {})


def title(regression: Regression) -> str:
    request, changes = regression.request, regression.result.changes
    if changes:
        text = headline(request, changes[0])
    elif regression.is_old:
        text = f"{name_of(request.test)} fails in {request.project}"
    else:
        ends = f"{short(request.good.revision)} and {short(request.bad.revision)}"
        text = f"{name_of(request.test)} changed between {request.project} {ends}"
    return f"[{word}] {text}" if (word := _word(regression)) else text


def what_is_known(regression: Regression) -> str:
    """The search's report or, for an old fault, where it was tried."""
    request, finding = regression.request, regression.finding
    if not (finding and regression.is_old):
        return bisected(request, regression.result)
    tried = fuzzing.earlier(request.project.name, finding)
    return f"{code(finding.found.finding.summary)}\n\n{tried} So nothing was bisected or posted."


def body(regression: Regression, *, page: str | None) -> str:
    report = what_is_known(regression)
    if regression.explanation and (switch := explain.summary(regression.explanation)):
        report += f"\n\n{switch}"
    if regression.finding:
        report += f"\n\nThe fuzzer wrote {code(regression.finding.found.name)}."
        report += f"\n\n{fuzzing.script(regression.finding.found)}"
    if regression.not_covered:
        report += f"\n\n{prose(not_covered(regression.not_covered))}"
    several = len(regression.affected) > 1 or not regression.result.changes
    cases = [_table(regression.affected)] if several else []
    if regression.open:
        why = (
            f"{FOUND_BY[regression.found_by]} This post is updated if it is fixed or reverted, or was wrong."
        )
        why = f"{PROVISIONAL} {why}" if regression.provisional else why
        return with_page("\n\n".join([report, *(f"**What changed**\n\n{each}" for each in cases), why]), page)
    endings = dict.fromkeys(sentence(each.ending) for each in regression.affected if each.ending)
    return with_page(
        "\n\n".join([f"**{' '.join(endings)}**", *cases, folded("The original report", report)]), page
    )


def state(regression: Regression) -> str:
    return _word(regression) or (OLD if regression.is_old else "open")


def _word(regression: Regression) -> str | None:
    words = [ENDINGS[each.ending.how][0] for each in regression.affected if each.ending]
    return None if regression.open else next((word for word in words if word != "withdrawn"), "withdrawn")


def sentence(ending: Ending) -> str:
    return ENDINGS[ending.how][1].format(f"{prose(ending.project)} {revision(ending.revision)}")


def _table(affected: tuple[Affected, ...]) -> str:
    rows = []
    for each in affected:
        result = each.difference.after
        where = ", ".join(filter(None, [result.target, each.hardware]))
        now = sentence(each.ending) if each.ending else cell(what_changed(each.difference), DETAIL_CHARACTERS)
        rows.append([cell(result.case, 80), cell(where, 80), now])
    return table(rows, ["case", "where", "now"])
