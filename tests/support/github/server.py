"""HTTP: routing, credentials, faults, pages and rate-limit headers."""

import hashlib
import json
import re
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.support.github import description
from tests.support.github.api import NOT_FOR_INTEGRATIONS, ROUTES, Call
from tests.support.github.faults import ApiError

PATTERNS = {key: re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", key[1])) for key in ROUTES}


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, github):
        super().__init__(("127.0.0.1", 0), Handler)
        self.github = github


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True  # Tests kill the bot in the middle of its requests.

    def log_message(self, *_):
        """Requests are kept in `StandIn.requests` instead."""

    def answer(self):
        github, url = self.server.github, urlsplit(self.path)
        length = int(self.headers.get("content-length", 0))
        sent = self.rfile.read(length)
        if len(sent) < length:
            raise ConnectionResetError
        if self.command == "POST" and (gate := github.held_writes):
            gate.wait()
        with github.changed:
            exchange = Exchange(github, self.command, url.path, dict(parse_qsl(url.query)))
            status, value = exchange.run(self.headers.get("authorization", ""), json.loads(sent or "null"))
            content = json.dumps(value).encode()
            if self.command == "GET" and status == 200:
                exchange.headers["etag"] = f'W/"{hashlib.sha256(content).hexdigest()}"'
                if self.headers.get("if-none-match") == exchange.headers["etag"]:
                    status, content = 304, b""
            github.counted += status != 304
            github.changed.notify_all()
        self.send_response(status)
        for name, header in (exchange.headers | {"content-length": str(len(content))}).items():
            self.send_header(name, header)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = answer


class Exchange:
    """One request and its answer."""

    def __init__(self, github, method, path, query):
        self.github, self.method, self.path, self.query = github, method, path, query
        if by_id := re.fullmatch(r"/repositories/(\d+)(.*)", path):
            (repository,) = (each for each in github.repositories.values() if each.id == int(by_id[1]))
            self.path = f"/repos/{repository.name}{by_id[2]}"
        self.line = f"{method} {self.path}"
        github.requests.append(self.line)
        self.headers = {
            "content-type": "application/json; charset=utf-8",
            "x-ratelimit-limit": "5000",
            "x-ratelimit-remaining": str(max(1, 4999 - github.counted)),
            "x-ratelimit-reset": str(int(time.time()) + 3600),
        }

    def run(self, authorization, body):
        for (method, template), pattern in PATTERNS.items():
            if method == self.method and (match := pattern.fullmatch(self.path)):
                named = {name: unquote(part) for name, part in match.groupdict().items()}
                return self._checked(template, named, authorization, body)
        self.github.complaints.append(f"{self.line}: the stand-in has no such endpoint")
        return 404, {"message": "Not Found"}

    def _checked(self, template, named, authorization, body):
        try:
            status, value = self._with_faults(template, named, authorization, body)
        except ApiError as error:
            self.headers |= error.headers
            status, value = error.status, {"message": error.message, "status": str(error.status)}
            value |= {"errors": error.errors} if error.errors else {}
        if self.github.validate:
            complaints = description.against_request(self.method, template, self.query, body)
            complaints += description.against_answer(self.method, template, status, value)
            self.github.complaints += [f"{self.line}: {complaint}" for complaint in complaints]
        return status, value

    def _with_faults(self, template, named, authorization, body):
        login = self.github.login_of(
            authorization, as_app=template.startswith("/app") or "installation" in template
        )
        fault = next((fault for fault in self.github.faults if fault.strikes(self.line)), None)
        if fault and not fault.after_the_work:
            raise fault.error
        call = Call(login, named, self.query, body, self._repository(named))
        status, value = ROUTES[self.method, template](self.github, call)
        if fault:
            raise fault.error
        return status, self._page(value) if isinstance(value, list) else value

    def _repository(self, named):
        if "repo" not in named:
            return None
        name = f"{named['owner']}/{named['repo']}"
        if moved := self.github.former_names.get(name.lower()):
            path = self.path.replace(f"/repos/{name}", f"/repositories/{moved.id}")
            location = f"{self.github.url}{path}?{urlencode(self.query)}".removesuffix("?")
            raise ApiError(301 if self.method == "GET" else 307, "Moved Permanently", {"location": location})
        repository = self.github.repositories.get(name.lower())
        if repository is None:
            raise ApiError(404, "Not Found")
        if self.method != "GET" and not repository.installed:
            raise ApiError(403, NOT_FOR_INTEGRATIONS)
        return repository

    def _page(self, items):
        size = min(int(self.query.get("per_page", 30)), self.github.largest_page)
        page = int(self.query.get("page", 1))
        if page * size < len(items):
            following = urlencode(self.query | {"page": page + 1})
            self.headers["link"] = f'<{self.github.url}{self.path}?{following}>; rel="next"'
        return items[(page - 1) * size : page * size]
