"""`oddlane reduce`."""

from pathlib import Path
from typing import Annotated

import typer

from oddlane.bot.cli.bisect import TIMEOUT_SECONDS, SplitAtDashes
from oddlane.bot.cli.explain import project_for
from oddlane.bot.cli.machine import this_machine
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
from oddlane.bot.cli.subjects import subject_named
from oddlane.bot.reports import reduce as words
from oddlane.bot.reports.text import count
from oddlane.jobs.errors import UnableError, UnusableRevisionError, UsageError, explained
from oddlane.jobs.files import replace_text
from oddlane.jobs.model import PytestTest, ScriptTest
from oddlane.jobs.reduce import reducer
from oddlane.jobs.reduce.result import Reduction

EXIT_STATUS = {"reduced": 0, "passes": 3, "unable": 3}

app = subcommand()


@app.command(cls=SplitAtDashes)
def reduce(
    context: typer.Context,
    subject: Annotated[str, typer.Argument(help="A script, a pytest file or node, a notebook or Markdown.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the small script.")],
    good: Annotated[str | None, typer.Option(metavar="REV", help="Where it must still pass.")] = None,
    bad: Annotated[
        str | None, typer.Option(metavar="REV", help="Where it fails, if not in your environment.")
    ] = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Whose revisions those are.")] = None,
    target: Annotated[str | None, typer.Option(metavar="T", help="cuda, interpreter, inductor, ...")] = None,
    with_: With = None,
    minutes: Annotated[
        float, typer.Option("--max-minutes", "--minutes", min=0, metavar="N", help="The budget of time.")
    ] = reducer.DEFAULT_SECONDS / 60,
    timeout: Annotated[
        float, typer.Option(min=0.1, metavar="SECONDS", help="A longer run is a hang.")
    ] = TIMEOUT_SECONDS,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    python: Python = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Shrink SUBJECT while it fails in the same way. Ctrl-C keeps the best so far."""
    settings = settings_for(context, config)
    catalogue = settings.file.catalogue.catalogue()
    test = subject_named(subject, context.meta["after dashes"], catalogue, in_checkout=False)
    if not isinstance(test, ScriptTest | PytestTest):
        raise UsageError(
            f"{subject} is a case of the catalogue. Give a script that fails when Python runs it."
        )
    path = test.path if isinstance(test, ScriptTest) else Path(test.node.partition("::")[0])
    if path.is_dir():
        raise UsageError(f"{subject} is a folder. Name the file that has the failing test.")
    if project and good is None and bad is None:
        raise UsageError("--project says whose revisions --good and --bad are. Give those too.")
    if not 0 < minutes < 10**6:
        raise UsageError(f"--max-minutes takes a positive number of minutes, not {minutes:g}.")
    file = _output_file(out, path, force)
    target = target and catalogue.target_name(target)
    chosen = project_for(settings, project, test, bad or good)
    try:
        with this_machine(settings, python or settings.python_for(chosen), with_ or (), timeout) as machine:

            def keep(best: Reduction) -> None:
                replace_text(file, best.script)
                machine.display.doing(f"{count(best.lines, 'line')} after {count(best.runs, 'run')}")

            reduction = reducer.reduce(
                machine.executor,
                test,
                machine.variant if bad is None else machine.at(chosen, bad),
                target,
                good=None if good is None else machine.at(chosen, good),
                folder=Path.cwd(),
                seconds=60 * minutes,
                progress=keep,
            )
    except (UnableError, UnusableRevisionError, OSError) as error:
        reduction = Reduction(verdict="unable", detail=explained(error))
    if written := reduction.verdict == "reduced":
        replace_text(file, reduction.script)
    if as_json:
        print_json({**reduction.model_dump(), "file": str(file) if written else None})
    if not as_json or not written:
        typer.echo(words.terminal(reduction, out), err=not written)
    raise typer.Exit(EXIT_STATUS[reduction.verdict])


def _output_file(out: Path, subject: Path, force: bool) -> Path:
    require_file("--out", file := out.expanduser().resolve())
    if file.exists():
        if file.samefile(subject):
            raise UsageError(f"--out names the subject itself. Choose another file than {out}.")
        if not file.is_file():
            raise UsageError(f"--out needs an ordinary file, and {out} is not one.")
        if file.stat().st_size and not force:
            raise UsageError(f"{out} exists. Choose another file, or give --force to replace it.")
    return file
