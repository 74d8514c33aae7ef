"""`oddlane check`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ByteSize
from rich.console import Console

from bot.cli.options import Config, Json, Python, With, print_json, settings_for, subcommand
from bot.cli.progress import Display
from bot.reports.check.report import document, terminal
from bot.reports.check.sarif import sarif
from bot.settings.cache import parse_size
from jobs.check.program import DEFAULT_MEMORY_LIMIT, run_check
from jobs.check.subject import python_arguments
from jobs.check.target import choose_target, known_target
from jobs.environments.provider import Provider
from jobs.environments.recipe import Recipe
from jobs.errors import UsageError
from jobs.execution.process import Launcher
from jobs.execution.subjects import CheckSubject
from jobs.history.index import Index
from jobs.history.releases import wheel_named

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
    """Run a program as it is, and find the lines of its kernels that lean on an undefined lane or stray out
    of bounds."""
    subject = _subject(program or [])
    target = known_target(target) if target is not None else None
    memory_limit = _bytes(max_size)
    ignored = [_code_and_reason(typed) for typed in ignore or ()]
    if sarif_file and (sarif_file.is_dir() or not sarif_file.parent.is_dir()):
        raise UsageError(f"--sarif needs a file in a folder that exists, and {sarif_file} is not one.")
    settings = settings_for(context, config)
    display = Display()
    with Launcher() as launcher, Provider(settings.home, launcher, display.doing) as provider:
        with display:
            base = provider.base(python)
            index = Index(settings.home.cache, base.minor_version)
            wheels = tuple(wheel_named(index, settings.projects, typed) for typed in with_ or ())
            packages = base.packages | {wheel.project.name: wheel.version for wheel in wheels}
            target = choose_target(target, packages)
            environment = provider.provide(Recipe(sources=wheels, python=python), target)
        shown = STANDARD_ERROR if as_json else STANDARD_OUTPUT
        result = run_check(
            subject, environment, target, launcher, Path.cwd(), memory_limit=memory_limit, show_output=shown
        )
    for code, reason in ignored:
        result = result.ignoring(code, reason)
    if as_json:
        print_json(document(result) | {"companions": environment.companions})
    else:
        Console(soft_wrap=True, highlight=False).print(terminal(result))
    if sarif_file:
        sarif_file.write_text(json.dumps(sarif(result), indent=2) + "\n", encoding="utf-8")
    raise typer.Exit(result.status(strict))


def _subject(typed: list[str]) -> CheckSubject:
    argv = python_arguments(typed)
    if argv in ((), ("-m",)):
        raise UsageError(f"Name the program to check: {USAGE}.")
    if not argv[0].startswith("-") and not (
        Path(argv[0]).is_file() or Path(argv[0], "__main__.py").is_file()
    ):
        raise UsageError(f"There is no script {argv[0]!r}. Use {USAGE}.")
    return CheckSubject(argv=argv)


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
