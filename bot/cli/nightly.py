"""`oddlane nightly`."""

import logging
import sys
from contextlib import closing, redirect_stdout
from dataclasses import replace
from typing import Annotated

import typer

from oddlane.bot.cli.logs import start_logging
from oddlane.bot.cli.options import Config, Json, print_json, settings_for, subcommand
from oddlane.bot.cli.progress import Display
from oddlane.bot.handlers import one_shot
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.hooks import hooks
from oddlane.bot.handlers.nightly import projects
from oddlane.bot.service import service
from oddlane.bot.wording import nightly as report
from oddlane.jobs.errors import UsageError
from oddlane.jobs.store.database import Database

app = subcommand()


@app.command()
def nightly(
    context: typer.Context,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what would be posted, and keep no baseline or finding.")
    ] = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Run each project's cases on its newest nightly or head, and bisect what is new since the last run."""
    settings = settings_for(context, config)
    start_logging(settings, logging.WARNING)
    with closing(Database(settings.database_url)) as database:
        bot = Bot(settings, database)
        if not projects(bot):
            raise UsageError(report.NOTHING_TO_RUN)
        callbacks = hooks(settings, database)
        # This command posts only its regressions. Comments and pull requests are left to a server.
        callbacks = replace(
            callbacks,
            periodic_tasks=[task for task in callbacks.periodic_tasks if task.name == "outbox"],
        )
        with (
            redirect_stdout(sys.stderr if as_json else sys.stdout),
            Display() as display,
            service(settings, database, callbacks, beat=False) as running,
        ):
            runs, problems = one_shot.nightly_run(bot, running, display.doing, dry_run=dry_run)
            unsent = one_shot.finish(bot, running) if settings.variables.broker_url is None else []
            for problem in unsent:
                display.say(report.unsent(problem))
    if as_json:
        print_json(report.document(runs, problems))
    else:
        file = config or context.obj
        typer.echo(report.terminal(runs, problems, ["--config", str(file)] if file else []))
    raise typer.Exit(one_shot.exit_status(runs, problems))
