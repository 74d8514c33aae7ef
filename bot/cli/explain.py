"""`oddlane explain`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from oddlane.bot.cli.bisect import TIMEOUT_SECONDS, SplitAtDashes
from oddlane.bot.cli.machine import this_machine
from oddlane.bot.cli.options import Config, Json, Python, With, print_json, settings_for, subcommand
from oddlane.bot.cli.subjects import subject_named
from oddlane.bot.reports import explain as words
from oddlane.bot.settings.model import Settings
from oddlane.jobs.errors import UnableError, UnusableRevisionError, UsageError, explained
from oddlane.jobs.explain import driver
from oddlane.jobs.explain.result import Explanation
from oddlane.jobs.model import Test
from oddlane.jobs.projects import TORCH, TRITON, Project

EXIT_STATUS = {"switch": 0, "no-switch": 1, "flaky": 1, "passes": 3, "unable": 3}

app = subcommand()


@app.command(cls=SplitAtDashes)
def explain(
    context: typer.Context,
    subject: Annotated[
        str, typer.Argument(help="A case, a script, a notebook, an issue's Markdown or a pytest node id.")
    ],
    good: Annotated[
        str | None,
        typer.Option(metavar="REV", help="A revision where it passes, for its defaults and ptxas."),
    ] = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Whose revision --good is.")] = None,
    target: Annotated[str | None, typer.Option(metavar="T", help="cuda, inductor, ptx, ...")] = None,
    with_: With = None,
    max_minutes: Annotated[
        float, typer.Option(min=0, metavar="N", help="Try no more switches after this long.")
    ] = driver.DEFAULT_SECONDS / 60,
    timeout: Annotated[
        float, typer.Option(min=0.1, metavar="SECONDS", help="A longer run is a hang.")
    ] = TIMEOUT_SECONDS,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the report as a comment.")] = False,
    python: Python = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Find the layer of the compiler where SUBJECT fails, and the switches that make it pass."""
    if project and good is None:
        raise UsageError(
            "--project says whose revision --good is. To choose the failing release, use --with."
        )
    settings = settings_for(context, config)
    catalogue = settings.file.catalogue.catalogue()
    test = subject_named(subject, context.meta["after dashes"], catalogue, in_checkout=False)
    target = target and catalogue.target_name(target)
    chosen = project_for(settings, project, test, good)
    try:
        with this_machine(settings, python or settings.python_for(chosen), with_ or (), timeout) as machine:
            explanation = driver.explain(
                machine.executor,
                test,
                machine.variant,
                target,
                None if good is None else machine.at(chosen, good),
                folder=Path.cwd(),
                seconds=60 * max_minutes,
                doing=machine.display.doing,
            )
    except (UnableError, UnusableRevisionError, OSError) as error:
        explanation = Explanation(verdict="unable", failure=explained(error), target=target)
    if as_json:
        print_json(words.document(explanation))
    # Beside JSON, a person is still told why there is no answer.
    if not as_json or explanation.verdict != "switch":
        typer.echo(err=True)
        typer.echo((words.markdown if markdown else words.terminal)(explanation), err=as_json)
    raise typer.Exit(EXIT_STATUS[explanation.verdict])


def project_for(settings: Settings, named: str | None, test: Test, revision: str | None) -> Project:
    """Picks the project: --project, else by the release's major version, else by the test's text."""
    if named is not None:
        return settings.project(named)
    major = re.fullmatch(r"\s*v?([23])\.\d.*", revision or "", re.IGNORECASE)
    guess = {"2": TORCH, "3": TRITON}[major[1]] if major else driver.project_of(test, Path.cwd())
    return settings.project(guess.name)
