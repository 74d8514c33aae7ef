"""The pages' routes. Every link in them is relative, so that they work under any prefix of a proxy."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response

from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.redaction import Redactor
from oddlane.bot.web import front, job, matrix
from oddlane.bot.web.access import Viewer
from oddlane.bot.web.login import COOKIE, LOGIN_SECONDS, Logins
from oddlane.bot.web.renderer import Renderer

HEADERS = {
    "content-security-policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}
LARGEST_FORM = 4096
# Nine digits fit PostgreSQL's integer.
JOB_ID = "[0-9]{1,9}"


async def _form(request: Request) -> dict[str, str]:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > LARGEST_FORM:
            raise HTTPException(413, "The form is too large.")
    return dict(parse_qsl(body.decode(errors="replace")))


class Site:
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._logins = Logins(bot.settings.variables.pages_token, bot.database)
        self._renderer = Renderer(Redactor(bot.settings).hide)

    def front_page(self, request: Request) -> Response:
        with self._viewer(request) as viewer:
            return self._page(request, "front.html", front=front.read(viewer))

    def matrix_page(self, request: Request) -> Response:
        with self._viewer(request) as viewer:
            return self._page(request, "matrix.html", matrix=matrix.read(viewer, request.query_params))

    def job_page(self, request: Request, job_id: str) -> Response:
        if page := self._job(request, job_id):
            return self._page(request, "job.html", page=page)
        return self.missing(request)

    def job_log(self, request: Request, job_id: str) -> Response:
        if page := self._job(request, job_id):
            return PlainTextResponse(self._renderer.render("log.txt", page=page), headers=HEADERS)
        return self.missing(request)

    def missing(self, request: Request) -> Response:
        """A private job looks just like one that doesn't exist."""
        return self._page(request, "missing.html", 404, back=request.url.path.lstrip("/"))

    def login_page(self, request: Request) -> Response:
        return self._page(request, "login.html", back="", refused=False)

    def login(self, request: Request, form: Annotated[dict[str, str], Depends(_form)]) -> Response:
        back = form["back"] if re.fullmatch(f"jobs/{JOB_ID}(/log)?", form.get("back", "")) else ""
        if not self._logins.is_the_token(request, form.get("token", "")):
            return self._page(request, "login.html", 403, back=back, refused=True)
        response = RedirectResponse(f"./{back}", 303, HEADERS)
        secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
        response.set_cookie(COOKIE, self._logins.begin(), LOGIN_SECONDS, secure=secure, httponly=True)
        return response

    def logout(self, request: Request) -> Response:
        self._logins.end(request)
        response = RedirectResponse("./", 303, HEADERS)
        response.delete_cookie(COOKIE)
        return response

    def _job(self, request: Request, job_id: str) -> job.JobPage | None:
        with self._viewer(request) as viewer:
            return job.read(viewer, int(job_id)) if re.fullmatch(JOB_ID, job_id) else None

    def _is_signed_in(self, request: Request) -> bool:
        if not hasattr(request.state, "signed_in"):
            request.state.signed_in = self._logins.is_signed_in(request)
        return bool(request.state.signed_in)

    @contextmanager
    def _viewer(self, request: Request) -> Iterator[Viewer]:
        with self._bot.database.reading() as session:
            yield Viewer(self._bot, session, signed_in=self._is_signed_in(request))

    def _page(self, request: Request, template: str, status: int = 200, **values: Any) -> Response:
        text = self._renderer.render(
            template,
            root="../" * (request.url.path.count("/") - 1) or "./",
            signed_in=self._is_signed_in(request),
            has_token=self._logins.has_token,
            **values,
        )
        return HTMLResponse(text, status, HEADERS)


def page_routes(bot: Bot) -> APIRouter:
    """The last takes every path, so these go after all other routes."""
    site, router = Site(bot), APIRouter()
    router.add_api_route("/login", site.login, methods=["POST"])
    router.add_api_route("/logout", site.logout, methods=["POST"])
    pages: dict[str, Callable[..., Response]] = {
        "/": site.front_page,
        "/matrix": site.matrix_page,
        "/jobs/{job_id}": site.job_page,
        "/jobs/{job_id}/log": site.job_log,
        "/login": site.login_page,
        "/{anything:path}": site.missing,
    }
    for path, page in pages.items():
        router.add_api_route(path, page, methods=["GET", "HEAD"])
    return router
