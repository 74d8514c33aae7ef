"""`oddlane check`."""

import json
import signal
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ByteSize
from rich.console import Console

from oddlane.bot.cli.options import (
    Config,
    Json,
    Large,
    Only,
    Python,
    With,
    print_json,
    require_file,
    settings_for,
    subcommand,
)
from oddlane.bot.cli.progress import Display
from oddlane.bot.cli.releases import wheels_named
from oddlane.bot.cli.subjects import is_for_pytest
from oddlane.bot.reports.check.report import document, terminal
from oddlane.bot.reports.check.sarif import sarif
from oddlane.bot.reports.check.summary import progress
from oddlane.bot.reports.text import count
from oddlane.bot.scripts.files import script_in
from oddlane.bot.settings.cache import parse_size
from oddlane.jobs.check.as_test import python_arguments
from oddlane.jobs.check.baseline import read_baseline, write_baseline
from oddlane.jobs.check.kinds import kinds_named
from oddlane.jobs.check.program import DEFAULT_MEMORY_LIMIT, run_check
from oddlane.jobs.check.result import CheckResult, KnownFinding
from oddlane.jobs.check.target import choose_target, known_target
from oddlane.jobs.environments.provider import Provider
from oddlane.jobs.errors import UsageError
from oddlane.jobs.model import CheckTest, Variant
from oddlane.jobs.sandbox.process import Launcher

app = subcommand()

STANDARD_OUTPUT, STANDARD_ERROR = 1, 2
USAGE = "oddlane check -- SCRIPT.py [ARG...], or oddlane check -- -m pytest [ARG...]"


@app.command()
def check(
    context: typer.Context,
    program: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="-- SCRIPT.py [ARG...] | -- -m pytest [ARG...]", help="What follows `python`."
        ),
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="T", help="cuda or interpreter. The default is cuda if it can run.")
    ] = None,
    with_: With = None,
    python: Python = None,
    sarif_file: Annotated[
        Path | None, typer.Option("--sarif", metavar="FILE", help="Also write the findings as SARIF.")
    ] = None,
    only: Only = None,
    large: Large = False,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Fail only for findings that this file lacks.")
    ] = None,
    save_baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep this run's findings as a baseline.")
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 3 if any launch is left unchecked.")] = False,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="'CODE # REASON'", help="Silence a line that you can't put a comment on."),
    ] = None,
    max_size: Annotated[
        str, typer.Option(metavar="SIZE", help="A launch that writes to larger storages is left unchecked.")
    ] = ByteSize(DEFAULT_MEMORY_LIMIT).human_readable(),
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Run a program as it is, and find the lines of its Triton kernels that depend on an undefined lane or
    on unwritten memory, race, overflow or reach out of bounds."""
    argv = _arguments(program or [])
    test = CheckTest(argv=argv, source=script_in(Path(argv[0])), only=kinds_named(only or ()), large=large)
    target = known_target(target) if target is not None else None
    memory_limit = _bytes(max_size)
    ignored = [_code_and_reason(typed) for typed in ignore or ()]
    require_file("--sarif", sarif_file)
    require_file("--save-baseline", save_baseline)
    known = read_baseline(baseline) if baseline else ()
    earlier = read_baseline(save_baseline) if save_baseline and _has_content(save_baseline) else ()
    settings = settings_for(context, config)
    display = Display()
    with Launcher() as launcher, Provider(settings.home, launcher, display.doing) as provider:
        with display:
            wheels = wheels_named(settings, provider, python, with_ or ())
            packages = provider.base(python).packages | {each.project.name: each.version for each in wheels}
            target = choose_target(target, packages)
            environment = provider.provide(Variant(sources=wheels, python=python), target)
        # Set explicitly, since a shell starts a background job with SIGINT ignored.
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, _interrupt_once)
        result = run_check(
            test,
            environment,
            target,
            launcher,
            Path.cwd(),
            memory_limit=memory_limit,
            show_output=STANDARD_ERROR if as_json else STANDARD_OUTPUT,
            # The program writes straight to the same terminal or log, and may be in the middle of a line.
            show_progress=lambda now, doing: display.say(f"\n{progress(now.since(known), doing)}", "dim"),
        )
    display.say("")
    for code, reason in ignored:
        result = result.ignoring(code, reason)
    result = result.since(known)
    if sarif_file:
        sarif_file.write_text(json.dumps(sarif(result), indent=2) + "\n", encoding="utf-8")
    if save_baseline:
        display.say(_save(result, save_baseline, earlier))
    if as_json:
        print_json(document(result) | {"companions": environment.companions})
    else:
        Console(soft_wrap=True, highlight=False).print(terminal(result))
    raise typer.Exit(result.status(strict))


def _interrupt_once(*_: object) -> None:
    """Raises KeyboardInterrupt once. CI sends SIGTERM soon after SIGINT, which would cut the report short."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    raise KeyboardInterrupt


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _save(result: CheckResult, path: Path, earlier: tuple[KnownFinding, ...]) -> str:
    if result.interrupted or result.problem or not (result.judged or result.findings):
        return f"No baseline was saved to {path}, since the check did not finish."
    return f"Saved {count(write_baseline(result, path, earlier), 'finding')} to {path}."


def _arguments(typed: list[str]) -> tuple[str, ...]:
    argv = python_arguments(typed)
    if argv in ((), ("-m",)):
        raise UsageError(f"Name the program to check: {USAGE}.")
    path = Path(argv[0].partition("::")[0])
    if argv[0].startswith("-") or (path / "__main__.py").is_file():
        return argv
    if not path.exists():
        raise UsageError(f"There is no script {argv[0]!r}. Use {USAGE}.")
    return ("-m", "pytest", *argv) if is_for_pytest(argv[0]) else argv


def _code_and_reason(typed: str) -> tuple[str, str]:
    code, _, reason = map(str.strip, typed.partition("#"))
    if not code or not reason:
        raise UsageError(f"--ignore takes some of a line's code, then # and a reason, and not {typed!r}.")
    return code, reason


def _bytes(typed: str) -> int:
    try:
        return parse_size(typed)
    except ValueError:
        raise UsageError(f"--max-size takes a size such as 512MiB or 8GiB, and not {typed!r}.") from None
