"""The HTTP application."""

import logging
import socket
import time
from collections.abc import Callable

from fastapi import FastAPI, Request
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from fastapi.staticfiles import StaticFiles

from oddlane.bot.github import outbox
from oddlane.bot.github.tables import set_mark
from oddlane.bot.handlers import outages
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.hooks import take
from oddlane.bot.web.login import GUESS_SECONDS, ThrottledError
from oddlane.bot.web.pages import page_routes
from oddlane.bot.web.renderer import STATIC
from oddlane.bot.web.webhook import webhook_routes
from oddlane.jobs.errors import UnableError

log = logging.getLogger(__name__)


def create_app(bot: Bot, wake: Callable[[], None]) -> FastAPI:
    def take_and_wake(name: str, payload: object) -> bool:
        if is_news := take(bot, name, payload):
            wake()
        return is_news

    # FastAPI's own pages load their scripts from elsewhere, and there is no API to describe.
    app = FastAPI(title="oddlane", openapi_url=None, redirect_slashes=False)
    app.add_middleware(GZipMiddleware, compresslevel=1)
    app.add_exception_handler(UnableError, _database_away)
    app.add_exception_handler(ThrottledError, _throttled)

    @app.api_route("/healthz", methods=["GET", "HEAD"])
    def healthz() -> Response:
        """503 is for the database alone. Anyone may ask, so the answer names no project."""
        with bot.database.transaction() as session:
            set_mark(session, "last health check", time.time())
            trouble = {
                "projects_untested": len(outages.current(session)),
                "posts_refused": len(outbox.refused(session)),
            }
        return JSONResponse({"status": "degraded", **trouble} if any(trouble.values()) else {"status": "ok"})

    app.include_router(webhook_routes(bot.settings.variables.webhook_secret, take_and_wake))
    app.mount("/static", StaticFiles(directory=STATIC))
    app.include_router(page_routes(bot))
    return app


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UnableError(f"Can't listen on {host} port {port}: {error.strerror}.") from None
    # asyncio sets this only on sockets of its own making. Without it, an answer can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _throttled(request: Request, error: Exception) -> Response:
    text = "Too many wrong tokens came from your address. Try again in a minute.\n"
    return PlainTextResponse(text, 429, {"retry-after": str(GUESS_SECONDS)})


def _database_away(request: Request, error: Exception) -> Response:
    """The error names the database's host, so only the log gets it."""
    log.error("%s", error)
    return PlainTextResponse("The database can't be reached. The server's log says why.\n", 503)
