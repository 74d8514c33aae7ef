"""The list of cases, and one case's page. A project's own script, or the fuzzer's, counts as a case."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

from sqlalchemy import or_, select

from oddlane.bot.handlers import findings
from oddlane.bot.state.tables import AffectedRow
from oddlane.bot.web import history, regressions
from oddlane.bot.web.access import Viewer
from oddlane.bot.web.history import Cell, Sheet, Window
from oddlane.jobs.catalogue.case import Case
from oddlane.jobs.errors import UsageError
from oddlane.jobs.model import ScriptTest
from oddlane.jobs.queue.specs import SPEC, BisectionJob, CatalogueJob
from oddlane.jobs.store.queue import JobRow

SHOWN = 10


@dataclass(frozen=True)
class ListedCase:
    name: str
    case: Case | None
    open: int

    @property
    def family(self) -> str:
        return self.name.rpartition("/")[0]


@dataclass(frozen=True)
class Series:
    """One project's nights or releases."""

    project: str
    series: str
    window: Window
    rows: dict[Sheet, list[Cell]]


@dataclass(frozen=True)
class CasePage:
    name: str
    case: Case | None
    """None for a script, or a case whose file the viewer may not read."""
    rule: list[str]
    """The docstring's paragraphs."""
    kernel: str
    text: str
    histories: list[Series]
    regressions: list[regressions.Numbered]


def read_list(viewer: Viewer, asked: Mapping[str, str]) -> list[ListedCase]:
    known = {name: viewer.case(name) for name in viewer.case_files}
    settings = viewer.bot.settings
    scripts = [
        script.name
        for name, table in settings.file.projects.items()
        if viewer.may_see_project(settings.project(name))
        for script in table.scripts
    ]
    open_in = regressions.counts(viewer, AffectedRow.case.expression, AffectedRow.ended.is_(None))
    cases = [ListedCase(name, known.get(name), open_in.get(name, 0)) for name in {*known, *scripts, *open_in}]
    words = asked.get("q", "").lower().split()
    return [
        each
        for each in sorted(cases, key=lambda each: (each.family, each.name))
        if all(word in f"{each.name} {each.case.summary if each.case else ''}".lower() for word in words)
    ]


def read(viewer: Viewer, name: str, asked: Mapping[str, str]) -> CasePage | None:
    case = viewer.case(name)
    histories = _histories(viewer, name, case, asked)
    found = regressions.listed(viewer, AffectedRow.case == name, SHOWN)
    if case is None:
        jobs = [cell.job_id for each in histories for row in each.rows.values() for cell in row]
        jobs += [each.regression.job_id for each in found]
        if not (jobs or any(each.name == name for each in read_list(viewer, {}))):
            return None
        projects = {each.regression.request.project.name for each in found}
        fuzzed = (each for project in projects for each in findings.of_project(viewer.session, project))
        text = _script(viewer, name, max(jobs, default=0))
        text = text or next((each.finding.script for each in fuzzed if each.name == name), "")
        return CasePage(name, None, [], "", text, histories, found)
    tree = ast.parse(case.text)
    paragraphs = (ast.get_docstring(tree) or "").split("\n\n")
    rule = [each for each in paragraphs if not each.lower().startswith("source")]
    return CasePage(name, case, rule, _kernel(case.text, tree), case.text, histories, found)


def _kernel(text: str, tree: ast.Module) -> str:
    """The functions under test: those that Triton compiles, or else all but `check`."""
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name != "check"]
    compiled = [node for node in functions if any("jit" in ast.unparse(each) for each in node.decorator_list)]
    lines = text.split("\n")
    return "\n\n\n".join(
        "\n".join(
            lines[min([node.lineno, *(each.lineno for each in node.decorator_list)]) - 1 : node.end_lineno]
        )
        for node in compiled or functions
    )


def _script(viewer: Viewer, name: str, job_id: int) -> str:
    """A script's text, as a job that the viewer may see ran it."""
    stored = viewer.session.scalar(select(JobRow.spec).where(viewer.jobs, JobRow.id == job_id))
    spec = stored and SPEC.validate_python(stored)
    tests = (
        (*spec.scripts, *(each.test for each in spec.pinned))
        if isinstance(spec, CatalogueJob)
        else (spec.request.test,)
        if isinstance(spec, BisectionJob)
        else ()
    )
    return next(
        (each.source or "" for each in tests if isinstance(each, ScriptTest) and each.path.name == name), ""
    )


def _histories(viewer: Viewer, name: str, case: Case | None, asked: Mapping[str, str]) -> list[Series]:
    sheets, found = history.sheets(viewer), []
    if case:
        with suppress(UsageError):  # It names a target that the settings lack.
            targets = viewer.bot.catalogue.targets_of(case)
            sheets = [sheet for sheet in sheets if sheet.target in targets]
    for (project, series), group in groupby(sheets, lambda sheet: (sheet.project, sheet.series)):
        ours = list(group)
        is_paged = (asked.get("project"), asked.get("series")) == (project, series)
        among = or_(*(sheet.rows for sheet in ours))
        window = history.window(viewer, among, series, asked.get("until") if is_paged else None)
        rows = {sheet: row for sheet in ours if (row := history.read(viewer, sheet, window, name).get(name))}
        if rows or (case and window.before) or is_paged:
            found.append(Series(project, series, window, rows))
    return found


def spans(row: list[Cell]) -> list[tuple[Cell, Cell]]:
    """The first and last cell of each stretch with the same result, the newest first."""
    stretches = (list(cells) for _, cells in groupby(row, lambda cell: cell.result))
    return [(cells[0], cells[-1]) for cells in stretches][::-1]
