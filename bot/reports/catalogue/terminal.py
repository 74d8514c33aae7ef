"""The catalogue in a terminal: its list, a run, the matrix of several, and what is new since a baseline."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path

from rich.text import Text

from oddlane.bot.reports.catalogue.wording import (
    CAVEATS,
    HEADINGS,
    STYLES,
    News,
    environment,
    summary,
    what_changed,
    word,
)
from oddlane.bot.reports.text import count, printable, shorten
from oddlane.jobs.catalogue.case import Case
from oddlane.jobs.catalogue.compare import Difference
from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.suite.matrix import Column, changes

NOTE_WIDTH = 70
ANSWER_WIDTH = 24
NOTHING_TESTED = "Nothing was tested: every selected case is unsupported here."


def case_list(cases: Sequence[tuple[Case, Sequence[str]]]) -> Iterator[Text | str]:
    for case, targets in cases:
        yield Text.assemble((case.id, "bold"), (f"  {case.kind}; {', '.join(targets)}", "dim"))
        yield f"    {case.summary}"
    families = Counter(case.family for case, _ in cases)
    yield f"\n{count(len(cases), 'case')}: {', '.join(f'{n} {family}' for family, n in families.items())}."


def starting(cases: int, releases: Sequence[str]) -> str:
    return f"Running {count(cases, 'case')}" + (f" with {', '.join(releases)}" if releases else "")


def progress(result: CaseResult, done: int, total: int) -> str:
    return f"[{done}/{total}] {result.case} on {result.target}: {word(result)}"


def exported(scripts: Sequence[Path]) -> str:
    return "\n".join(f"Wrote {script}" for script in scripts) or "Nothing failed, so nothing was exported."


def baseline_not_saved(path: Path) -> str:
    return f"{path} was not written: an incomplete run can't be a baseline."


def run_text(columns: Sequence[Column], news: News | None, *, twins: bool) -> Iterator[Text | str]:
    yield from _one_run(columns[0].report, twins) if len(columns) == 1 else _matrix(columns, twins)
    for place, column in enumerate(columns):
        title = f"{', '.join(column.releases)}: " if len(columns) > 1 else ""
        if news is not None:
            yield from _differences(news[place], f"{title}since the baseline")
        yield ""
        yield from _circumstances(column.report)
        yield Text(title + summary(column.report, news[place] if news else None, twins=twins), "bold")


def _one_run(report: Report, twins: bool) -> Iterator[Text | str]:
    rows = [
        [Text(each.case), Text(each.target), _outcome(each, twins), _note(each)] for each in report.results
    ]
    yield from _aligned(rows)
    for result in report.results:
        if result.outcome in ("fail", "error"):
            yield Text.assemble("\n", _outcome(result, twins), f" {result.case} on {result.target}")
            yield from (f"    {line}" for line in result.detail.splitlines())


def _matrix(columns: Sequence[Column], twins: bool) -> Iterator[Text | str]:
    differences = changes(columns)
    cells: dict[tuple[str, str], list[Text]] = {}
    for place, column in enumerate(columns):
        changed = {difference.after.key for difference in differences[place]}
        for result in column.report.results:
            cell = _outcome(result, twins) + (" *" if result.key in changed else "")
            if result.answer:
                cell.append(f" {shorten(printable(result.answer), ANSWER_WIDTH)}")
            cells.setdefault(result.key, [Text("-")] * len(columns))[place] = cell
    titles = _titles(columns)
    header = [Text(title, "bold") for title in ("case", "target", *titles)]
    yield from _aligned(
        [header, *([Text(case), Text(target), *row] for (case, target), row in cells.items())]
    )
    yield "\n* changed" if any(differences) else "\nNothing changed."
    for title, found in zip(titles, differences, strict=True):
        yield from _differences(found, f"in {title}")


def _titles(columns: Sequence[Column]) -> list[str]:
    """Titles each column with the releases that vary, or with just the version if one project varies."""
    varying = [len(set(each)) > 1 for each in zip(*(column.releases for column in columns), strict=True)]
    titles = [list(compress(column.releases, varying)) for column in columns]
    return [each[0].partition("==")[2] if len(each) == 1 else " ".join(each) for each in titles]


def _differences(differences: Sequence[Difference], where: str) -> Iterator[Text | str]:
    for direction, heading in HEADINGS.items():
        if alike := [difference for difference in differences if difference.direction == direction]:
            yield Text(f"\n{heading} ({where})", "bold")
        for each in alike:
            caveat = f" [{CAVEATS[each.caveat]}]" if each.caveat else ""
            change = shorten(" ".join(what_changed(each).split()), 4 * NOTE_WIDTH)
            yield f"    {each.after.case} on {each.after.target}: {change}{caveat}"


def _circumstances(report: Report) -> Iterator[str]:
    for target, why in report.unavailable.items():
        yield f"Not run on {target}: {why}"
    if "cuda" in report.unavailable and any(result.target == "interpreter" for result in report.results):
        yield "So kernels ran in Triton's interpreter, whose results may differ from a GPU's."
    yield f"Environment: {environment(report)}"
    if report.companions:
        yield f"Installed over the base: {', '.join(report.companions)}"


def _outcome(result: CaseResult, twins: bool) -> Text:
    return Text(word(result, twins), STYLES[word(result, twins)])


def _note(result: CaseResult) -> Text:
    figures = ", ".join(f"{name} {value:g}" for name, value in result.figures.items())
    detail = result.detail if result.outcome in ("pass", "unsupported") else ""
    note = "; ".join(filter(None, [result.answer, figures, detail]))
    return Text(shorten(" ".join(printable(note).split()), NOTE_WIDTH), "dim")


def _aligned(rows: Sequence[Sequence[Text]]) -> Iterator[Text]:
    """Aligns the columns with spaces. A rich table would cut the cases' names to fit the terminal."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        line = Text("  ").join(
            cell + " " * (width - len(cell)) for cell, width in zip(row, widths, strict=True)
        )
        line.rstrip()
        yield line
