"""The words for a run and for what changed in it, which every form of its report shares."""

from collections import Counter
from collections.abc import Sequence

from oddlane.bot.reports.text import count
from oddlane.jobs.catalogue.compare import Difference
from oddlane.jobs.catalogue.report import CaseResult, Report

News = Sequence[Sequence[Difference]]
"""For each column, how it differs from the baseline."""

STYLES = {"pass": "green", "FAIL": "bold red", "drift": "yellow", "unsupported": "dim", "error": "magenta"}

HEADINGS = {
    "regressed": "New failures",
    "fixed": "Fixed",
    "drifted": "Habits that drifted",
    "rose": "Figures that rose",
    "lost": "No longer supported",
}

CAVEATS = {
    "new case": "it has no earlier result",
    "edited case": "the case was edited since",
    "other hardware": "the earlier result is from other hardware",
    "no earlier answer": "it could not run before",
}


def word(result: CaseResult, twins: bool = False) -> str:
    """Returns the word for an outcome. A habit that no longer holds is "drift", not a failure."""
    if result.outcome != "fail":
        return result.outcome
    return "FAIL" if twins or result.kind == "promise" else "drift"


def summary(report: Report, news: Sequence[Difference] | None = None, *, twins: bool = False) -> str:
    counts = Counter(word(result, twins) for result in report.results)
    names = {"pass": "passed", "FAIL": "failed", "drift": "drifted", "error": "could not run"}
    if twins:
        names |= {"pass": "caught", "FAIL": "not caught"}
    text = ", ".join(f"{counts[each]} {names.get(each, each)}" for each in STYLES if counts[each])
    if news is None:
        return f"{text or 'Nothing could run'}."
    directions = Counter(difference.direction for difference in news)
    return f"{text}. {count(directions['regressed'], 'new failure')}, {directions['fixed']} fixed."


def environment(report: Report) -> str:
    return ", ".join(f"{name} {value}" for name, value in report.environment.items())


def what_changed(difference: Difference) -> str:
    before, after = difference.before, difference.after
    if difference.direction == "rose":
        return "; ".join(f"{name} from {old:g} to {new:g}" for name, (old, new) in difference.risen.items())
    if difference.newly_failing:
        return f"now also fails with {'; '.join(difference.newly_failing)}"
    if before and before.answer and after.answer and before.answer != after.answer:
        return f"{before.answer} became {after.answer}"
    return "passes now" if difference.direction == "fixed" else after.detail
