"""A build's requirements, from an index on loopback that lists their sizes as PyPI does."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from oddlane.jobs.errors import OddlaneError
from oddlane.jobs.projects import Project

SIZES = {"framework": 900 * 10**6, "kernels": 2 * 10**9, "helper": 10**6}
NEEDS = {"framework": "Requires-Dist: kernels\n"}


@pytest.fixture
def events(bench, monkeypatch):
    """What the builder said and which wheels it asked for, in order. The index has no wheel to give."""

    class Index(BaseHTTPRequestHandler):
        def do_GET(self):
            _, name, file = self.path.split("/")
            if file.endswith(".whl"):
                bench.said.append(f"GET {file}")
                return self.send_error(404)
            wheel = f"{name}-1-py3-none-any.whl"
            listed = {
                "filename": wheel,
                "url": wheel,
                "hashes": {"sha256": "0" * 64},
                "size": SIZES[name],
                "core-metadata": True,
            }
            metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n{NEEDS.get(name, '')}"
            self.send_response(200)
            self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
            self.end_headers()
            return self.wfile.write((metadata if file else json.dumps({"files": [listed]})).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Index) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        settings = {"index-url": f"http://127.0.0.1:{server.server_port}/"}
        monkeypatch.setattr("oddlane.jobs.environments.installer.pip_settings", lambda: settings)
        yield bench.said
        server.shutdown()


@pytest.mark.parametrize(
    ("requirement", "last_said"),
    [
        ("framework", "Downloading build requirements listed at 2.9 GB"),
        ("helper", "Installing the build requirements"),
    ],
)
def test_gigabytes_are_announced_before_they_are_asked_for(bench, history, events, requirement, last_said):
    commit = history.commit("Start", {"pyproject.toml": f"[build-system]\nrequires = ['{requirement}']"})
    project = Project(name="toy", clone=str(history.path))
    with pytest.raises(OddlaneError, match="Can't install"):
        bench.build(project, commit)
    first_download = next(place for place, event in enumerate(events) if event.startswith("GET"))
    assert events[first_download - 1].startswith(last_said)
