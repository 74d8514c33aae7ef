"""`oddlane action`."""

import os

import typer

from oddlane.bot.actions import adapting, nights, threads
from oddlane.bot.actions import summary as report
from oddlane.bot.actions.workflow import NIGHTLY_EVENTS, Workflow, plain_log
from oddlane.bot.cli.logs import start_logging
from oddlane.bot.cli.options import Config, settings_for, subcommand
from oddlane.bot.handlers.redaction import Redactor
from oddlane.bot.settings.model import Settings
from oddlane.jobs.errors import UsageError

app = subcommand()


@app.command()
def action(context: typer.Context, config: Config = None) -> None:
    """Handle the event that started this GitHub Actions job, and write the step's summary."""
    workflow = Workflow.current()
    if workflow.is_a_forks_pull_request():
        # Before the settings are read, since here they are the fork's too. And the token can't write.
        workflow.summarise(report.FORK)
        return
    with plain_log():
        try:
            status = _handle(adapting.for_the_job(settings_for(context, config), workflow), workflow)
        except UsageError as error:
            workflow.summarise(report.stopped(str(error)))
            raise
    raise typer.Exit(status)


def _handle(settings: Settings, workflow: Workflow) -> int:
    start_logging(settings)
    os.environ.update(adapting.git_variables(settings, workflow))
    handle = nights.handle if workflow.event_name in NIGHTLY_EVENTS else threads.handle
    handled = handle(settings, workflow)
    workflow.summarise(Redactor(settings).hide(handled.summary))
    return handled.status
