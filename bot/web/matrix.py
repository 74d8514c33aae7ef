"""The matrix: cases down, nights or releases across, for one target on one kind of hardware."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from packaging.version import Version
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from oddlane.bot.handlers.job_history import ColumnRow
from oddlane.bot.web.access import Viewer
from oddlane.jobs.catalogue.compare import Difference
from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.suite.matrix import Column, changes
from oddlane.repro.targets import BUILT_IN

FACETS = ("project", "series", "target", "hardware")
WIDTH = 30


@dataclass(frozen=True)
class Heading:
    label: str
    revision: str
    job_id: int


@dataclass(frozen=True)
class Row:
    case: str
    cells: list[tuple[CaseResult | None, Difference | None]]

    @property
    def group(self) -> str:
        if any(difference for _, difference in self.cells):
            return "changed"
        return "failing" if any(result and result.outcome == "fail" for result, _ in self.cells) else "steady"


@dataclass(frozen=True)
class Matrix:
    chosen: dict[str, str]
    choices: dict[str, list[str]]
    """For each facet, the values that go with those before it."""
    headings: list[Heading]
    groups: dict[str, list[Row]]
    older: str | None
    newer: str | None
    """The last label of the next page that way."""


def read(viewer: Viewer, asked: Mapping[str, str]) -> Matrix | None:
    """None if there is nothing to show."""
    session = viewer.session
    facets = select(*(getattr(ColumnRow, facet) for facet in FACETS)).where(viewer.columns).distinct()
    if not (sheets := session.execute(facets).mappings().all()):
        return None
    chosen, choices = _choose(sheets, asked)
    sheet = select(ColumnRow).filter_by(**chosen).where(viewer.columns)
    labels = sorted(
        session.scalars(sheet.with_only_columns(ColumnRow.label).distinct()),
        key=Version if chosen["series"] == "release" else str,
    )
    end = labels.index(asked["until"]) + 1 if asked.get("until") in labels else len(labels)
    start = max(0, end - WIDTH)
    # One more on the left, to compare the first with.
    headings, columns = _load(session, sheet, labels[max(0, start - 1) : end])
    shown = slice(start - end, None)
    return Matrix(
        chosen=chosen,
        choices=choices,
        headings=headings[shown],
        groups=_groups(columns[shown], changes(columns)[shown]),
        older=labels[start - 1] if start else None,
        newer=labels[min(end + WIDTH, len(labels)) - 1] if end < len(labels) else None,
    )


def _choose(
    sheets: Sequence[Mapping[Any, str]], asked: Mapping[str, str]
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Each link changes one facet. A later one that no longer fits falls back to its first value."""
    chosen, choices = {}, {}
    for facet in FACETS:
        values = choices[facet] = sorted({sheet[facet] for sheet in sheets}, key=_usual_first)
        chosen[facet] = asked[facet] if asked.get(facet) in values else values[0]
        sheets = [sheet for sheet in sheets if sheet[facet] == chosen[facet]]
    return chosen, choices


def _usual_first(value: str) -> tuple[int, str]:
    return [*BUILT_IN, value].index(value), value


def _load(
    session: Session, sheet: Select[ColumnRow], labels: list[str]
) -> tuple[list[Heading], list[Column]]:
    """Where several repositories have asked about one release, each case's latest answer counts."""
    rows = session.scalars(sheet.where(ColumnRow.label.in_(labels)).order_by(ColumnRow.job_id))
    headings, columns = [], []
    for label, group in groupby(sorted(rows, key=lambda row: labels.index(row.label)), lambda row: row.label):
        runs = list(group)
        results = {each["case"]: each for run in runs for each in run.report["results"]}
        report = Report.model_validate(runs[-1].report | {"results": list(results.values())})
        headings.append(Heading(label, runs[-1].revision, runs[-1].job_id))
        columns.append(Column(releases=(), report=report))
    return headings, columns


def _groups(columns: Sequence[Column], changed: Sequence[Sequence[Difference]]) -> dict[str, list[Row]]:
    results = [{each.case: each for each in column.report.results} for column in columns]
    # A case's first answer is no change.
    marks = [
        {each.after.case: each for each in found if each.caveat not in ("new case", "no earlier answer")}
        for found in changed
    ]
    groups: dict[str, list[Row]] = {"changed": [], "failing": [], "steady": []}
    for case in sorted(set().union(*results)):
        row = Row(case, [(seen.get(case), mark.get(case)) for seen, mark in zip(results, marks, strict=True)])
        groups[row.group].append(row)
    return groups
