"""The pages' routes. Every link in them is relative, so that they work under any prefix of a proxy."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response

from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.redaction import Redactor
from oddlane.bot.web import cases, front, job, job_list, matrix, regressions
from oddlane.bot.web.access import Viewer
from oddlane.bot.web.login import COOKIE, LOGIN_SECONDS, Logins
from oddlane.bot.web.metrics import CONTENT_TYPE, exposition
from oddlane.bot.web.paging import NUMBER
from oddlane.bot.web.renderer import Renderer
from oddlane.jobs.queue.jobs import storable

HEADERS = {
    "content-security-policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}
LARGEST_FORM = 4096
OWN_PAGE = re.compile(r"(jobs|regressions|cases|matrix)(/[^/?.][^/?]*)*(\?.*)?")


async def _form(request: Request) -> dict[str, str]:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > LARGEST_FORM:
            raise HTTPException(413, "The form is too large.")
    return dict(parse_qsl(body.decode(errors="replace")))


def _asked(request: Request) -> dict[str, str]:
    return {name: storable(value) for name, value in request.query_params.items()}


def _own(address: str) -> str:
    """The address if it is one of our pages, or else the front page's."""
    return address if OWN_PAGE.fullmatch(address) else ""


def _numbered(read: Callable[[Viewer, int], object], typed: str) -> Callable[[Viewer], object]:
    return lambda viewer: read(viewer, int(typed)) if NUMBER.fullmatch(typed) else None


class Site:
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._logins = Logins(bot.settings.variables.pages_token, bot.database)
        self._renderer = Renderer(Redactor(bot.settings).hide)

    def front_page(self, request: Request) -> Response:
        return self._show(request, "front.html", front.read)

    def metrics(self, request: Request) -> Response:
        with self._viewer(request) as viewer:
            return Response(exposition(viewer), media_type=CONTENT_TYPE)

    def matrix_page(self, request: Request) -> Response:
        with self._viewer(request) as viewer:
            return self._page(request, "matrix.html", page=matrix.read(viewer, _asked(request)))

    def regression_list(self, request: Request) -> Response:
        return self._show(request, "regressions.html", partial(regressions.read_list, asked=_asked(request)))

    def regression_page(self, request: Request, number: str) -> Response:
        return self._show(request, "regression.html", _numbered(regressions.read, number))

    def case_list(self, request: Request) -> Response:
        return self._show(request, "cases.html", partial(cases.read_list, asked=_asked(request)))

    def case_page(self, request: Request, name: str) -> Response:
        return self._show(
            request, "case.html", partial(cases.read, name=storable(name), asked=_asked(request))
        )

    def job_list(self, request: Request) -> Response:
        return self._show(request, "jobs.html", partial(job_list.read, asked=_asked(request)))

    def job_page(self, request: Request, number: str) -> Response:
        return self._show(request, "job.html", _numbered(job.read, number))

    def job_log(self, request: Request, number: str) -> Response:
        with self._viewer(request) as viewer:
            page = _numbered(job.read, number)(viewer)
        if page is None:
            return self.missing(request)
        return PlainTextResponse(self._renderer.render("log.txt", page=page), headers=HEADERS)

    def missing(self, request: Request) -> Response:
        """A private page looks just like one that doesn't exist."""
        return self._page(request, "missing.html", 404)

    def login_page(self, request: Request) -> Response:
        return self._page(
            request, "login.html", back=_own(request.query_params.get("back", "")), refused=False
        )

    def login(self, request: Request, form: Annotated[dict[str, str], Depends(_form)]) -> Response:
        back = _own(form.get("back", ""))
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

    def _show(self, request: Request, template: str, read: Callable[[Viewer], object]) -> Response:
        with self._viewer(request) as viewer:
            page = read(viewer)
        return self.missing(request) if page is None else self._page(request, template, page=page)

    def _is_signed_in(self, request: Request) -> bool:
        if not hasattr(request.state, "signed_in"):
            request.state.signed_in = self._logins.is_signed_in(request)
        return bool(request.state.signed_in)

    @contextmanager
    def _viewer(self, request: Request) -> Iterator[Viewer]:
        with self._bot.database.reading() as session:
            yield Viewer(self._bot, session, signed_in=self._is_signed_in(request))

    def _page(self, request: Request, template: str, status: int = 200, **values: Any) -> Response:
        path, query = (request.scope[part].decode("latin-1") for part in ("raw_path", "query_string"))
        common = {
            "root": "../" * (path.count("/") - 1) or "./",
            "section": path.split("/")[1],
            "back": _own(path[1:] + (f"?{query}" if query else "")),
            "asked": _asked(request),
            "signed_in": self._is_signed_in(request),
            "has_token": self._logins.has_token,
        }
        text = self._renderer.render(template, **common | values)
        return HTMLResponse(text, status, HEADERS)


def page_routes(bot: Bot) -> APIRouter:
    """The last takes every path, so these go after all other routes."""
    site, router = Site(bot), APIRouter()
    router.add_api_route("/metrics", site.metrics)
    router.add_api_route("/login", site.login, methods=["POST"])
    router.add_api_route("/logout", site.logout, methods=["POST"])
    pages: dict[str, Callable[..., Response]] = {
        "/": site.front_page,
        "/matrix": site.matrix_page,
        "/regressions": site.regression_list,
        "/regressions/{number}": site.regression_page,
        "/cases": site.case_list,
        "/cases/{name:path}": site.case_page,
        "/jobs": site.job_list,
        "/jobs/{number}": site.job_page,
        "/jobs/{number}/log": site.job_log,
        "/login": site.login_page,
        "/{anything:path}": site.missing,
    }
    for path, page in pages.items():
        router.add_api_route(path, page, methods=["GET", "HEAD"])
    return router
