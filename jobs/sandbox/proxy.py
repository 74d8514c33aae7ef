"""A build's only way out of the sandbox: an HTTP proxy to the hosts that the settings list.

Triton's build downloads LLVM and ptxas, so it needs a network, but the host's network would expose Redis. So
the sandbox keeps its isolated network. A short script inside it opens a listening socket and passes it out,
and oddlane serves that socket from the outside.
"""

import logging
import re
import socket
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from io import BufferedIOBase
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

WEB_PORTS = (80, 443)
MOST_CONNECTIONS = 64
MOST_HOSTS_REPORTED = 5
IDLE_SECONDS = 300
CHUNK_BYTES = 64 * 1024

OPEN_LISTENER = """
import os, signal, socket, sys
with socket.socket(fileno=int(sys.argv[1])) as outside, socket.create_server(("127.0.0.1", 0)) as listener:
    socket.send_fds(outside, [b"."], [listener.fileno()])
    for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
        os.environ[name] = "http://%s:%d" % listener.getsockname()
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execvp(sys.argv[2], sys.argv[2:])
"""

log = logging.getLogger(__name__)


class Proxy:
    PYTHON = Path(sys.executable).resolve()
    """Runs `OPEN_LISTENER`. Resolved, so that the sandbox need not show oddlane's virtual environment."""

    def __init__(self, hosts: Sequence[str]) -> None:
        """Allows the hosts, each given as NAME, for ports 80 and 443, or as NAME:PORT."""
        self._hosts = frozenset(hosts)
        self._outer, self._inner = socket.socketpair()
        self._listener: socket.socket | None = None
        self._listener_known = threading.Event()
        self._room = threading.Semaphore(MOST_CONNECTIONS)
        self.refused: list[str] = []
        self.unreachable: list[str] = []

    def __enter__(self) -> Self:
        _in_background(self._serve)
        return self

    def __exit__(self, *_: object) -> None:
        self._inner.close()
        self._listener_known.wait(timeout=5)
        if self._listener:
            with suppress(OSError):
                self._listener.shutdown(socket.SHUT_RDWR)

    @property
    def inner_end(self) -> int:
        return self._inner.fileno()

    def command(self, argv: Sequence[str | Path]) -> list[str | Path]:
        return [self.PYTHON, "-I", "-S", "-c", OPEN_LISTENER, str(self.inner_end), *argv]

    def allows(self, host: str, port: int) -> bool:
        return f"{host}:{port}" in self._hosts or (host in self._hosts and port in WEB_PORTS)

    def _serve(self) -> None:
        with self._outer:
            descriptors = socket.recv_fds(self._outer, 1, 1)[1]
        self._listener = socket.socket(fileno=descriptors[0]) if descriptors else None
        self._listener_known.set()
        if self._listener is None:
            return
        with self._listener, suppress(OSError):
            while self._room.acquire():
                _in_background(self._answer, *self._listener.accept())

    def _answer(self, client: socket.socket, address: Any) -> None:
        try:
            with client, suppress(OSError, ValueError):
                _Request(client, address, self)  # type: ignore[arg-type]
        finally:
            self._room.release()


class _Request(BaseHTTPRequestHandler):
    server: Proxy  # type: ignore[assignment]
    timeout = IDLE_SECONDS

    def do_CONNECT(self) -> None:
        url = urlsplit(f"//{self.path}")
        if remote := self._connect(url.hostname, url.port or 443):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            self._relay(remote)

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if remote := self._connect(url.hostname, url.port or 80):
            del self.headers["Connection"]
            target = url._replace(scheme="", netloc="").geturl() or "/"
            headers = [f"{name}: {value}" for name, value in self.headers.items()]
            lines = [f"{self.command} {target} HTTP/1.1", *headers, "Connection: close", "", ""]
            remote.sendall("\r\n".join(lines).encode("latin-1"))
            self._relay(remote)

    do_HEAD = do_POST = do_GET

    def _connect(self, host: str | None, port: int) -> socket.socket | None:
        if host is None or not self.server.allows(host, port):
            log.warning("A build asked for %r, port %d, which is not in build_hosts.", host, port)
            _note(self.server.refused, host, port)
            self.send_error(HTTPStatus.FORBIDDEN, "Not in oddlane's build_hosts")
            return None
        try:
            return socket.create_connection((host, port), timeout=IDLE_SECONDS)
        except OSError:
            _note(self.server.unreachable, host, port)
            self.send_error(HTTPStatus.BAD_GATEWAY)
            return None

    def _relay(self, remote: socket.socket) -> None:
        with remote, remote.makefile("rb") as answer:
            upstream = _in_background(_copy, self.rfile, remote)
            _copy(answer, self.connection)
            # This fails if the client has hung up. The other thread must still end before `rfile` is closed.
            with suppress(OSError):
                self.connection.shutdown(socket.SHUT_RD)
            upstream.join()

    def log_message(self, format: str, *arguments: Any) -> None:
        """Logs nothing, since a URL may hold a password."""


def _note(hosts: list[str], host: str | None, port: int) -> None:
    """Records a host as `build_hosts` spells it. It is validated, since a comment may show it."""
    name = f"{host}" if port in WEB_PORTS else f"{host}:{port}"
    if re.fullmatch(r"[\w.:-]{1,253}", host or "", re.ASCII) and name not in hosts:
        hosts.append(name)
        del hosts[:-MOST_HOSTS_REPORTED]


def _copy(source: BufferedIOBase, sink: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.read1(CHUNK_BYTES):
            sink.sendall(chunk)
        sink.shutdown(socket.SHUT_WR)


def _in_background(function: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, name="oddlane-proxy", daemon=True)
    thread.start()
    return thread
