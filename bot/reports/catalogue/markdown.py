"""A run, and the difference between two, as Markdown for a comment."""

from collections.abc import Sequence

from oddlane.bot.reports.catalogue.wording import CAVEATS, HEADINGS, environment, summary, what_changed, word
from oddlane.bot.reports.markdown import cell, code, folded, prose
from oddlane.jobs.catalogue.compare import Difference
from oddlane.jobs.catalogue.report import CaseResult, Report

ROWS_SHOWN = 30
"""Of each table, so that a build which fails everything still fits in a comment."""
DETAIL_CHARACTERS = 240


def run_markdown(report: Report) -> str:
    """The count first, broken promises in the open, and the rest folded."""
    by_word: dict[str, list[CaseResult]] = {}
    for result in report.results:
        by_word.setdefault(word(result), []).append(result)
    parts = [f"**{summary(report)}**"]
    if "FAIL" in by_word:
        parts.append(_results(by_word["FAIL"]))
    titles = {"error": "Could not run", "drift": "Habits that don't hold here", "unsupported": "Unsupported"}
    parts += [folded(title, _results(by_word[each])) for each, title in titles.items() if each in by_word]
    parts += [f"Not run on {code(target)}: {prose(why)}" for target, why in report.unavailable.items()]
    return "\n\n".join([*parts, f"Environment: {code(environment(report))}"])


def differences_markdown(differences: Sequence[Difference]) -> str:
    """Empty if there is none."""
    parts = []
    for direction, heading in HEADINGS.items():
        if rows := [_difference(each) for each in differences if each.direction == direction]:
            parts.append(f"**{heading}**\n\n{_table(rows)}")
    return "\n\n".join(parts)


def _results(results: Sequence[CaseResult]) -> str:
    return _table([_row(result, result.detail) for result in results])


def _difference(difference: Difference) -> list[str]:
    *names, detail = _row(difference.after, what_changed(difference))
    return [*names, f"{detail} ({CAVEATS[difference.caveat]})" if difference.caveat else detail]


def _row(result: CaseResult, detail: str) -> list[str]:
    return [cell(result.case, 80), cell(result.target, 30), cell(detail, DETAIL_CHARACTERS)]


def _table(rows: Sequence[Sequence[str]]) -> str:
    lines = ["| case | target | detail |", "|---|---|---|"]
    lines += [f"| {' | '.join(row)} |" for row in rows[:ROWS_SHOWN]]
    if len(rows) > ROWS_SHOWN:
        lines.append(f"\nAnd {len(rows) - ROWS_SHOWN} more.")
    return "\n".join(lines)
