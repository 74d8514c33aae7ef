"""`oddlane fuzz`."""

import math
import os
import random
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated

import typer

from oddlane.bot.cli.app import EXIT_UNABLE
from oddlane.bot.cli.options import Config, Json, Python, With, print_json, settings_for, subcommand
from oddlane.bot.cli.progress import Display
from oddlane.bot.reports import fuzz as words
from oddlane.bot.reports.text import printable, show
from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.environments.provider import Provider
from oddlane.jobs.errors import UnableError, UsageError
from oddlane.jobs.execution.workspace import open_workspace
from oddlane.jobs.fuzz.baseline import read_baseline, write_baseline
from oddlane.jobs.fuzz.campaign import Campaign, Plan
from oddlane.jobs.fuzz.result import Finding, FuzzResult
from oddlane.jobs.fuzz.workers import Workers
from oddlane.jobs.gpu import why_no_gpu
from oddlane.jobs.history.index import Index
from oddlane.jobs.history.releases import wheel_named
from oddlane.jobs.model import Variant
from oddlane.jobs.sandbox.process import Launcher, Limits
from oddlane.jobs.spelling import did_you_mean
from oddlane.repro.fuzz.task import TARGETS

app = subcommand()

DEFAULT_MINUTES = 5
MOST_JOBS = 16
SECONDS_BETWEEN_LOG_LINES = 15
OPINFO_NEEDS = ("expecttest",)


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
    asked = list(dict.fromkeys(map(_known_target, target or ())))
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
        Provider(settings.home, launcher, display.doing) as provider,
    ):
        base = provider.base(python)
        index = Index(settings.home.cache, base.minor_version)
        wheels = tuple(wheel_named(index, settings.projects, typed) for typed in with_ or ())
        if len({wheel.project.name for wheel in wheels}) < len(wheels):
            raise UsageError("A run is of one environment: give one release of each project with --with.")
        companions = OPINFO_NEEDS if not asked or "inductor" in asked else ()
        variant = Variant(sources=wheels, python=python, companions=companions)
        environment = provider.provide(variant, asked[0] if len(asked) == 1 else None)
        targets = _targets(asked, environment.packages)
        seed = random.randrange(1_000_000) if seed is None else seed
        jobs = jobs or min(len(os.sched_getaffinity(0)), MOST_JOBS)
        display.say(words.starting(targets, seed, environment.packages))
        with open_workspace(settings.home.cache, launcher, Catalogue(), Limits()) as workspace:
            plan = Plan(targets, seed, programs, seconds, jobs, out, known, only)
            result = Campaign(plan, Workers(environment, workspace), _reporter(display)).run(launcher)

    if as_json:
        print_json(words.document(result, environment.packages))
    else:
        show(words.terminal(result, out))
    if save_baseline and result.programs:
        write_baseline([*known, *(each.cause for each in result.findings.values())], save_baseline)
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


def _targets(asked: list[str], packages: Mapping[str, str]) -> list[str]:
    no_gpu = why_no_gpu(packages.get("torch", ""))
    if "cuda" in asked and no_gpu:
        raise UnableError(f"The cuda target can't run here: {no_gpu}. Try --target ptx or interpreter.")
    return asked or (["inductor", "interpreter", "ptx", "amdgcn"] if no_gpu else ["inductor", "cuda"])


def _check_destinations(out: Path, baseline: Path | None) -> None:
    """Before the run, so that a slip in a path doesn't cost it."""
    nearest = next(folder for folder in (out, *out.parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise UsageError(f"--out needs a folder that can be written, and {nearest} is not one.")
    if baseline and (baseline.is_dir() or not baseline.parent.is_dir()):
        raise UsageError(f"--save-baseline needs a file in a folder that exists, and {baseline} is not one.")


def _reporter(display: Display) -> Callable[[FuzzResult, Finding | None], None]:
    last_shown = -math.inf

    def report(result: FuzzResult, finding: Finding | None) -> None:
        nonlocal last_shown
        if finding:
            display.say(printable(words.found(finding)))
        due = display.console.is_terminal or time.monotonic() - last_shown > SECONDS_BETWEEN_LOG_LINES
        if due and result.programs:
            last_shown = time.monotonic()
            display.doing(words.progress(result))

    return report
