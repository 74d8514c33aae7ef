"""`oddlane serve`."""

import gc
import logging
import signal
import sys
from typing import Annotated

import typer
import uvicorn

from oddlane.bot.cli.logs import start_logging
from oddlane.bot.cli.options import Config, settings_for, subcommand
from oddlane.bot.github import polling
from oddlane.bot.github.client import NO_CREDENTIALS
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.hooks import hooks
from oddlane.bot.service import service
from oddlane.bot.web.app import create_app, listen
from oddlane.jobs.store.database import Database

STOP_SECONDS = 10
# A webhook request releases the GIL a dozen times, and by default a busy thread then keeps it for 5 ms.
THREAD_TURN_SECONDS = 0.001

app = subcommand()
log = logging.getLogger(__name__)


@app.command()
def serve(
    context: typer.Context,
    host: Annotated[str, typer.Option(metavar="H", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8000,
    config: Config = None,
) -> None:
    """Serve the webhook, the pages and the metrics. With no broker, do the work and the schedule too."""
    settings = settings_for(context, config)
    start_logging(settings)
    sys.setswitchinterval(THREAD_TURN_SECONDS)
    bot = Bot(settings, Database(settings.database_url))
    callbacks = hooks(settings, bot.database)
    polling.begin(bot.database, bot.repositories.values())
    with listen(host, port) as listener, service(settings, bot.database, callbacks) as running:
        _warn_of_missing_settings(bot)
        log.info("Listening on http://%s:%d", *listener.getsockname()[:2])
        options = uvicorn.Config(
            create_app(bot, running.wake),
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=STOP_SECONDS,
        )
        server = uvicorn.Server(options)
        # Once it has stopped, uvicorn raises the signal again, which would end us before the service.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, server.handle_exit)
        gc.freeze()  # Else each full collection walks all that was imported, while deliveries wait.
        server.run([listener])


def _warn_of_missing_settings(bot: Bot) -> None:
    variables = bot.settings.variables
    if not bot.repositories:
        log.warning("No project in the settings has a `repository`, so no comment will be answered.")
    elif variables.broker_url is None and not bot.github.has_credentials:
        log.warning(NO_CREDENTIALS)
    if variables.webhook_secret is None:
        log.warning(
            "ODDLANE_WEBHOOK_SECRET is not set: /webhook refuses everything, and only the poll sees comments."
        )
