"""`oddlane fuzz`."""

import math
import os
import random
import time
from pathlib import Path
from typing import Annotated

import typer

from oddlane.bot.cli.app import EXIT_UNABLE
from oddlane.bot.cli.options import (
    Config,
    Json,
    Python,
    With,
    print_json,
    require_file,
    settings_for,
    subcommand,
)
from oddlane.bot.cli.progress import Display
from oddlane.bot.cli.releases import wheels_named
from oddlane.bot.reports import fuzz as words
from oddlane.bot.reports.text import printable, show
from oddlane.jobs.errors import UnableError, UsageError
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.fuzz.baseline import read_baseline, write_baseline
from oddlane.jobs.fuzz.campaign import Observer
from oddlane.jobs.fuzz.result import Finding, FuzzReport
from oddlane.jobs.fuzz.run import FuzzRequest, run_fuzz
from oddlane.jobs.model import Variant
from oddlane.jobs.sandbox.process import Launcher
from oddlane.jobs.spelling import did_you_mean
from oddlane.repro.fuzz.task import TARGETS

app = subcommand()

DEFAULT_MINUTES = 5
MOST_JOBS = 16
SECONDS_BETWEEN_LOG_LINES = 15


@app.command()
def fuzz(
    context: typer.Context,
    minutes: Annotated[
        float | None,
        typer.Option(metavar="N", help=f"Stop after this long. The default is {DEFAULT_MINUTES}."),
    ] = None,
    programs: Annotated[int | None, typer.Option(metavar="N", min=1, help="Stop after this many.")] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="The same seed gives the same programs.")
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="T", help=f"{', '.join(TARGETS)}. By default, those that suit this machine."),
    ] = None,
    operation: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Build every program around this operation.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the scripts go.")] = Path("findings"),
    baseline: Annotated[Path | None, typer.Option(metavar="FILE", help="Its findings are not new.")] = None,
    save_baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep these findings, and those of --baseline.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help=f"Workers. One for each core, up to {MOST_JOBS}.")
    ] = None,
    with_: With = None,
    python: Python = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Generate programs for torch.compile and Triton, and write each fault they show as a short script."""
    seconds = _seconds(minutes, programs)
    asked = tuple(dict.fromkeys(map(_known_target, target or ())))
    only = tuple(name.strip().lower() for name in operation or ())
    if only and not asked:
        raise UsageError("--operation needs --target, since each target has its own operations.")
    known = read_baseline(baseline) if baseline else []
    out = out.expanduser().absolute()
    _check_destinations(out, save_baseline)
    settings = settings_for(context, config)

    with (
        Display() as display,
        Launcher() as launcher,
        Executor(settings.home, launcher, doing=display.doing) as executor,
    ):
        wheels = wheels_named(settings, executor.provider, python, with_ or ())
        request = FuzzRequest(
            variant=Variant(sources=wheels, python=python),
            seed=random.randrange(1_000_000) if seed is None else seed,
            targets=asked,
            programs=programs,
            seconds=seconds,
            jobs=jobs or min(len(os.sched_getaffinity(0)), MOST_JOBS),
            known=tuple(known),
            rewrite_known=True,
            only=only,
        )
        result = run_fuzz(executor, request, _observer(display, out))

    if as_json:
        print_json(words.document(result, out))
    else:
        show(words.terminal(result, out))
    if save_baseline and result.programs:
        write_baseline([*known, *(each.cause for each in result.findings)], save_baseline)
    if result.new:
        raise typer.Exit(1)
    # Of the default targets, one that this environment lacks is only mentioned.
    unable = [name for name, tally in result.tallies.items() if tally.unable and (asked or tally.programs)]
    if unable:
        raise UnableError(f"The target {unable[0]} could not run: {result.tallies[unable[0]].unable}")
    if result.programs == 0:
        display.say("oddlane: No program was run.")
        raise typer.Exit(EXIT_UNABLE)


def _seconds(minutes: float | None, programs: int | None) -> float | None:
    if minutes is None:
        return None if programs else 60 * DEFAULT_MINUTES
    if programs:
        raise UsageError("Give --minutes or --programs, not both.")
    if not 0 < minutes < 1e6 or math.isnan(minutes):
        raise UsageError(f"--minutes takes a number above 0 and below a million, and not {minutes:g}.")
    return 60 * minutes


def _known_target(typed: str) -> str:
    if (target := typed.strip().lower()) not in TARGETS:
        raise UsageError(
            f"There are no programs for {typed!r}.{did_you_mean(typed, TARGETS)} "
            f"The targets that can be fuzzed are {', '.join(TARGETS)}."
        )
    return target


def _check_destinations(out: Path, baseline: Path | None) -> None:
    """Before the run, so that a slip in a path doesn't cost it."""
    nearest = next(folder for folder in (out, *out.parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise UsageError(f"--out needs a folder that can be written, and {nearest} is not one.")
    require_file("--save-baseline", baseline)


def _observer(display: Display, out: Path) -> Observer:
    """Shows progress, and writes each script as soon as it is found."""
    started, last_shown = False, -math.inf
    written: set[Path] = set()

    def observe(report: FuzzReport, finding: Finding | None) -> None:
        nonlocal started, last_shown
        if not started:
            started = True
            display.say(words.starting(report))
        if finding:
            file = out / finding.file_name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(finding.script, encoding="utf-8")
            written.add(file)
            for merged in written - {out / each.file_name for each in report.findings}:
                merged.unlink(missing_ok=True)
            display.say(printable(words.found(finding)))
        due = display.console.is_terminal or time.monotonic() - last_shown > SECONDS_BETWEEN_LOG_LINES
        if due and report.programs:
            last_shown = time.monotonic()
            display.doing(words.progress(report))

    return observe
