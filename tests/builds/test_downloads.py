"""Builds that download, with real tools. Every server is the test's own, on loopback."""

import os
import socket
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from oddlane.jobs.environments.builds import FailedBuildError
from oddlane.jobs.errors import UnableError
from oddlane.jobs.projects import Project
from oddlane.jobs.sandbox.bubblewrap import Policy, Sandbox

CURL = "curl --fail --show-error --silent -o $ODDLANE_PREFIX/tool http://HOST/tool"
SILENT_CURL = "curl --fail --silent -o $ODDLANE_PREFIX/tool http://HOST/tool"
GIT = "git clone --quiet http://HOST/tool.git $ODDLANE_PREFIX/tool"
PYTHON = f'{sys.executable} -c \'import urllib.request as web; web.urlretrieve("http://HOST/tool", "tool")\''
TOOLS = {"curl": CURL, "silent curl": SILENT_CURL, "git": GIT, "python": PYTHON}
each_tool = pytest.mark.parametrize("command", TOOLS.values(), ids=TOOLS)


@pytest.fixture(autouse=True)
def no_proxy_of_the_machine(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def commit(history):
    return history.commit("Start")


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site").mkdir()
    return tmp_path / "site"


@pytest.fixture
def host(site):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def dead_host():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def publish(site, history, commit):
    def put_on_the_site():
        (site / "tool").write_text("tool")
        history.git("clone", "--bare", "--quiet", ".", str(site / "tool.git"))
        history.git("-C", str(site / "tool.git"), "update-server-info")

    return put_on_the_site


@each_tool
def test_a_refused_download_names_the_host_and_works_once_that_is_listed(
    make_bench, history, commit, host, publish, command
):
    publish()
    command = command.replace("HOST", host)
    with pytest.raises(FailedBuildError, match=f'add "{host}" to `build_hosts`'):
        make_bench(launcher=Sandbox()).run(history, commit, command)
    assert make_bench(launcher=Sandbox(Policy(build_hosts=(host,)))).run(history, commit, command).made


def test_a_refusal_is_seen_though_the_build_hides_it(make_bench, history, commit, host):
    command = f"curl https://{host}/tool >/dev/null 2>&1; echo 'a.c:1:1: fatal error: tool.h'; exit 1"
    with pytest.raises(FailedBuildError, match=rf'add "{host}" .*A compiler failed too \(a.c'):
        make_bench(launcher=Sandbox()).run(history, commit, command)


@each_tool
def test_a_missing_file_is_not_remembered(bench, history, commit, host, publish, command):
    command = command.replace("HOST", host)
    with pytest.raises(FailedBuildError, match=f"could not download from {host}"):
        bench.run(history, commit, command)
    publish()
    assert bench.run(history, commit, command).made


@pytest.mark.parametrize("confined", [False, True])
@pytest.mark.parametrize("command", [CURL, GIT, PYTHON], ids=["curl", "git", "python"])
def test_a_host_that_is_down_stops_the_search(make_bench, history, commit, dead_host, command, confined):
    bench = make_bench(launcher=Sandbox(Policy(build_hosts=(dead_host,))) if confined else None)
    command = command.replace("HOST", dead_host)
    with pytest.raises(UnableError, match=f"{dead_host} over the network"):
        bench.run(history, commit, command)
    assert not bench.is_ready(Project(name="toy", clone=str(history.path), build=command), commit)


def test_a_password_in_the_url_stays_out_of_the_report(bench, history, commit):
    command = "echo \"fatal: unable to access 'https://me:made-up@git.invalid/x?sig=made-up': 403\"; exit 128"
    with pytest.raises(FailedBuildError, match=r"from git\.invalid") as raised:
        bench.run(history, commit, command)
    assert "made-up" not in str(raised.value)


def test_a_failure_after_a_good_download_is_the_commits(bench, history, commit, host, publish):
    publish()
    command = f"{CURL.replace('HOST', host)}; exit 1"
    with pytest.raises(FailedBuildError, match="ended with status 1"):
        bench.run(history, commit, command)
    assert bench.is_ready(Project(name="toy", clone=str(history.path), build=command), commit)
