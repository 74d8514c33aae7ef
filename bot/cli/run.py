"""`oddlane run`"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from oddlane.bot.cli.app import EXIT_UNABLE
from oddlane.bot.cli.cases import Select
from oddlane.bot.cli.options import Config, Json, Python, With, print_json, settings_for, subcommand
from oddlane.bot.cli.progress import Display
from oddlane.bot.cli.releases import wheels_named
from oddlane.bot.reports.catalogue import terminal as words
from oddlane.bot.reports.catalogue.document import run_document
from oddlane.bot.reports.catalogue.export import export_failures
from oddlane.bot.reports.catalogue.junit import junit_xml
from oddlane.bot.reports.text import show
from oddlane.jobs.catalogue.baseline import read_baseline, write_baseline
from oddlane.jobs.catalogue.compare import Difference, compare
from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.errors import UsageError
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.sandbox.process import Launcher, Limits
from oddlane.jobs.suite.matrix import Column, combinations, environment_for
from oddlane.jobs.suite.run import plan, run_catalogue

app = subcommand()

Targets = Annotated[
    list[str] | None,
    typer.Option("--target", metavar="T", help="By default, every target that can run here."),
]
Junit = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the results as JUnit XML.")]
Baseline = Annotated[Path | None, typer.Option(metavar="FILE", help="Fail only for what is new since this.")]
SaveBaseline = Annotated[Path | None, typer.Option(metavar="FILE", help="Keep this run as a baseline.")]
Export = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH", help="Write each failure into a folder as a script, or the first as FILE.py."
    ),
]
Twins = Annotated[
    bool, typer.Option("--twins", help="Run the wrong twins: a case passes if it catches its own.")
]
Jobs = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Cases at a time. One for each core, up to 16.")
]
Timeout = Annotated[
    float, typer.Option(metavar="SECONDS", min=0.1, help="After this, a case counts as hung.")
]


@app.command()
def run(
    context: typer.Context,
    select: Select = None,
    target: Targets = None,
    releases: With = None,
    python: Python = None,
    junit: Junit = None,
    baseline: Baseline = None,
    save_baseline: SaveBaseline = None,
    export: Export = None,
    twins: Twins = False,
    jobs: Jobs = None,
    timeout: Timeout = 300,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Run cases on this machine, or on chosen releases. Several releases of one project give a matrix."""
    settings = settings_for(context, config)
    catalogue = settings.file.catalogue.catalogue()
    select, targets = select or [], [catalogue.target_name(name) for name in target or ()]
    selection = plan(catalogue, select, targets)
    known = read_baseline(baseline) if baseline else None
    if twins and (baseline or save_baseline or export):
        raise UsageError("--twins tests the cases, not a build, so it goes with no baseline and no export.")
    _make_parent_folders(junit, save_baseline)

    with (
        Display() as display,
        Launcher() as launcher,
        Executor(
            settings.home, launcher, catalogue=catalogue, limits=Limits(seconds=timeout), doing=display.doing
        ) as executor,
    ):
        provider = executor.provider
        named = wheels_named(settings, provider, python, releases or (), matrix=not save_baseline)

        def progress(result: CaseResult, done: int, total: int) -> None:
            if display.console.is_terminal or result.outcome in ("fail", "error"):
                display.doing(words.progress(result, done, total))

        columns = []
        for wheels in combinations(named):
            names = tuple(f"{wheel.project.name}=={wheel.version}" for wheel in wheels)
            environment = environment_for(provider, catalogue, selection, wheels, python)
            display.doing(words.starting(len({case.id for case, _ in selection}), names))
            report = run_catalogue(
                executor, environment, select, targets, jobs=jobs, twins=twins, progress=progress
            )
            columns.append(Column(releases=names, report=report))

    news = [compare(known, column.report) for column in columns] if known else None
    if as_json:
        print_json(run_document(columns, news))
    else:
        show(words.run_text(columns, news, twins=twins))
    if junit:
        junit.write_bytes(junit_xml(columns, news, twins=twins))
    if export:
        display.say(words.exported(export_failures(catalogue, columns, export)))
    if save_baseline:
        _save(columns[0].report, save_baseline, targets, display)
    if all(_tested_nothing(column.report) for column in columns):
        display.say(words.NOTHING_TESTED)
    raise typer.Exit(_status(columns, news, targets, twins))


def _make_parent_folders(*files: Path | None) -> None:
    """Prepares the output paths before the run, which a typo in one would waste."""
    for file in filter(None, files):
        if file.is_dir():
            raise UsageError(f"{file} is a folder: name a file to write.")
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"{file} can't be written: {error.strerror}.") from None


def _save(report: Report, path: Path, targets: Sequence[str], display: Display) -> None:
    if _is_incomplete(report, targets):
        display.say(words.baseline_not_saved(path))
    else:
        write_baseline(report, path)


def _status(
    columns: Sequence[Column],
    news: Sequence[Sequence[Difference]] | None,
    targets: Sequence[str],
    twins: bool,
) -> int:
    results = [result for column in columns for result in column.report.results]
    differences = [difference for each in news or () for difference in each]
    if news is not None:
        failed = any(difference.direction == "regressed" for difference in differences)
    else:
        failed = any(result.outcome == "fail" if twins else result.is_broken_promise for result in results)
    if failed:
        return 1
    # CI must not pass just because a target that used to work now fails its control kernel.
    needed = [*targets, *(each.after.target for each in differences if each.direction == "lost")]
    errors = any(result.outcome == "error" for result in results)
    return EXIT_UNABLE if errors or all(_is_incomplete(column.report, needed) for column in columns) else 0


def _is_incomplete(report: Report, needed: Sequence[str]) -> bool:
    return report.could_not_run(needed) or _tested_nothing(report)


def _tested_nothing(report: Report) -> bool:
    return all(result.outcome == "unsupported" for result in report.results)
