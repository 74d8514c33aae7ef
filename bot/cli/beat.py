"""`oddlane beat`."""

import logging
import signal
import threading
from contextlib import closing, suppress

import typer

from oddlane.bot.cli.logs import start_logging
from oddlane.bot.cli.options import Config, settings_for, subcommand
from oddlane.bot.service import open_broker
from oddlane.jobs.queue.service import send_beats

app = subcommand()
log = logging.getLogger(__name__)


@app.command()
def beat(context: typer.Context, config: Config = None) -> None:
    """Start the periodic tasks on time, until SIGTERM or Ctrl-C. With two beats, nothing runs twice."""
    settings = settings_for(context, config)
    with closing(open_broker(settings)) as broker, suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        start_logging(settings)
        log.info("Keeping the schedule.")
        send_beats(broker, threading.Event())
