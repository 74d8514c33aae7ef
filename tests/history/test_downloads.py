"""A feed as large hosts serve one: behind a password, with byte ranges, and with no HEAD."""

import base64
import http.server
import io
import threading
import zipfile

import pytest

from oddlane.jobs.errors import UnableError
from oddlane.jobs.history import downloads
from oddlane.jobs.history.index import Index
from oddlane.jobs.history.nightlies import commit_inside, feed_wheels
from oddlane.jobs.projects import Project

COMMIT = "0123456789abcdef" * 2 + "01234567"
PAGE = """
<a href="/files/toy-1.0.dev20260701%2Bcpu-py3-none-any.whl#sha256=00">yes</a>
<a href="/files/toy-1.0.dev20260702%2Bcpu-cp27-cp27m-win32.whl">another Python</a>
<a href="/files/toy-1.0.dev20260703%2Bcpu-py3-none-any.whl" data-yanked="">withdrawn</a>
"""


class Feed(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        status, body, headers = 200, PAGE.encode(), {}
        if self.headers["Authorization"] != f"Basic {base64.b64encode(b'me:secret').decode()}":
            status = 401
        elif self.path.startswith("/files/"):
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            status, body = 206, self.server.wheel[first : last + 1]
            headers = {"Content-Range": f"bytes {first}-{last}/{len(self.server.wheel)}"}
        self.server.sent += len(body)
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
        archive.writestr("toy/version.py", f"git_version = '{COMMIT}'\n")
        archive.writestr("toy/native.so", bytes(20_000_000))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Feed) as server:
        server.wheel, server.sent = wheel.getvalue(), 0
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def project_at(server, password):
    return Project(
        name="toy", package="toy", nightly_index=f"http://me:{password}@127.0.0.1:{server.server_port}"
    )


def test_a_wheels_commit_is_read_without_downloading_the_wheel(server, tmp_path):
    project, index = project_at(server, "secret"), Index(tmp_path)

    ((version, url),) = feed_wheels(index, project).items()

    assert (version, commit_inside(index, project, url)) == ("1.0.dev20260701", COMMIT)
    assert downloads.exists(url)
    assert server.sent < 1_000_000
    assert not [path for path in tmp_path.rglob("*.json") if "secret" in path.read_text()]


def test_a_feed_that_refuses_is_asked_once_and_named_without_its_password(server, tmp_path):
    index = Index(tmp_path)
    for _ in range(2):
        with pytest.raises(UnableError, match=r"^http://127\.0\.0\.1:\d+/toy/ answers 401\.$"):
            feed_wheels(index, project_at(server, "wrong"))

    assert server.sent == len(PAGE)
