"""`oddlane worker`."""

from contextlib import closing
from typing import Annotated, get_args

import typer

from oddlane.bot.cli.logs import start_logging
from oddlane.bot.cli.options import Config, settings_for, subcommand
from oddlane.bot.service import open_broker, queue_setup
from oddlane.jobs.queue.messages import CONTROL
from oddlane.jobs.queue.scheduler import Scheduler
from oddlane.jobs.queue.service import run_worker
from oddlane.jobs.spelling import one_of
from oddlane.jobs.store.database import Database
from oddlane.jobs.store.queue import QueueName

RUNNER_QUEUES: tuple[QueueName, ...] = get_args(QueueName)
QUEUES = (CONTROL, *RUNNER_QUEUES)

app = subcommand()


@app.command()
def worker(
    context: typer.Context,
    queues: Annotated[
        str, typer.Option(metavar="NAMES", help="With commas between. Only control needs credentials.")
    ] = ",".join(QUEUES),
    config: Config = None,
) -> None:
    """Take tasks from the queues, until SIGTERM or Ctrl-C."""
    names = [one_of(name, QUEUES, "queue") for name in queues.replace(",", " ").split() or [queues]]
    settings = settings_for(context, config)
    setup = queue_setup(settings)
    with closing(open_broker(settings)) as broker:
        start_logging(settings)
        scheduler = None
        if CONTROL in names:
            # Imported here, so that a worker that only runs tests loads no GitHub client.
            from oddlane.bot.handlers.hooks import hooks

            database = Database(settings.database_url)
            scheduler = Scheduler(setup, database, hooks(settings, database), broker)
        run_worker(setup, broker, [name for name in RUNNER_QUEUES if name in names], scheduler)
