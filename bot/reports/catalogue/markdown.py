"""A run, and the difference between two, as Markdown for a comment."""

from collections.abc import Sequence

from oddlane.bot.reports.catalogue.wording import CAVEATS, HEADINGS, environment, summary, what_changed, word
from oddlane.bot.reports.markdown import cell, code, folded, prose
from oddlane.jobs.catalogue.compare import Difference
from oddlane.jobs.catalogue.report import CaseResult, Report

ROWS_SHOWN = 30
FOLDED_CHARACTERS = 8000
"""Past this, folded rows lose their details, so that a build which fails everything fits in a comment."""
DETAIL_CHARACTERS = 240


def run_markdown(report: Report) -> str:
    """The count first, broken promises in the open, and the rest folded."""
    by_word = results_by_word(report)
    parts = [f"**{summary(report)}**"]
    if "FAIL" in by_word:
        parts.append(_results(by_word["FAIL"]))
    titles = {"error": "Could not run", "drift": "Habits that don't hold here", "unsupported": "Unsupported"}
    parts += [folded(title, _results(by_word[each])) for each, title in titles.items() if each in by_word]
    parts += [f"Not run on {code(target)}: {prose(why)}" for target, why in report.unavailable.items()]
    return "\n\n".join([*parts, f"Environment: {code(environment(report))}"])


def results_by_word(report: Report) -> dict[str, list[CaseResult]]:
    by_word: dict[str, list[CaseResult]] = {}
    for result in report.results:
        by_word.setdefault(word(result), []).append(result)
    return by_word


def differences_markdown(differences: Sequence[Difference]) -> str:
    """Empty if there is none."""
    parts = []
    for direction, heading in HEADINGS.items():
        if rows := [_difference(each) for each in differences if each.direction == direction]:
            parts.append(f"**{heading}**\n\n{table(rows)}")
    return "\n\n".join(parts)


def _results(results: Sequence[CaseResult]) -> str:
    return table([_row(result, result.detail) for result in results])


def _difference(difference: Difference) -> list[str]:
    *names, detail = _row(difference.after, what_changed(difference))
    return [*names, f"{detail} ({CAVEATS[difference.caveat]})" if difference.caveat else detail]


def _row(result: CaseResult, detail: str) -> list[str]:
    return [cell(result.case, 80), cell(result.target, 30), cell(detail, DETAIL_CHARACTERS)]


def table(rows: Sequence[Sequence[str]], columns: Sequence[str] = ("case", "target", "detail")) -> str:
    """The cells are Markdown, with the details last. Rows after the first few are folded."""
    shown, rest = _lines([columns, *rows[:ROWS_SHOWN]]), [columns, *rows[ROWS_SHOWN:]]
    if len(rows) <= ROWS_SHOWN:
        return shown
    if len(_lines(rest)) > FOLDED_CHARACTERS:
        rest = [row[:-1] for row in rest]
    return f"{shown}\n\n{folded(f'And {len(rows) - ROWS_SHOWN} more', _lines(rest))}"


def _lines(rows: Sequence[Sequence[str]]) -> str:
    header, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body])
