"""What a program in the sandbox can see and do. Every file and server here is the test's own."""

import os
import socket
import sys
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from oddlane.jobs.errors import UnableError
from oddlane.jobs.sandbox import proxy as proxies
from oddlane.jobs.sandbox.bubblewrap import Policy, Sandbox
from oddlane.jobs.sandbox.mounts import View
from oddlane.jobs.sandbox.process import Launch, Launcher, Limits
from tests.support.waiting import wait_until


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def shell(folder):
    def run(script, policy=None, **more):
        return Sandbox(policy).run(Launch(["sh", "-c", script], folder, **more))

    return run


def file_with(text, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_the_workers_variables_stay_outside(shell, monkeypatch):
    monkeypatch.setenv("ODDLANE_BROKER_URL", "made-up-secret")
    seen = shell("env; cat /proc/[0-9]*/environ", Policy(variables={"MAX_JOBS": "3"})).output
    assert "MAX_JOBS=3" in seen
    assert "made-up-secret" not in seen


def test_only_named_files_are_there(shell, tmp_path):
    named, other = file_with("named\n", tmp_path / "a/file"), file_with("other\n", tmp_path / "b/file")
    assert shell(f"cat {named} {other} 2>/dev/null", reads=[named.parent]).output == "named\n"


def test_the_home_folder_is_empty_and_is_thrown_away(shell):
    assert shell('ls -A "$HOME"; touch "$HOME/kept" /tmp/kept').output == ""
    assert shell('ls -A "$HOME"; test -e /tmp/kept').status == 1


def test_settings_are_covered_even_inside_a_folder_that_is_shown(shell, tmp_path):
    settings = file_with("settings\n", tmp_path / "app/oddlane.toml")
    data = file_with("data\n", tmp_path / "app/data/oddlane.db")
    script = file_with("script\n", tmp_path / "app/data/step/script")
    policy = Policy(View(shown=(tmp_path / "app",), hidden=(settings, data.parent)))
    seen = shell(f"cat {settings} {data} {script} 2>/dev/null", policy, reads=[script.parent])
    assert seen.output == "script\n"


def test_only_named_folders_can_be_written(shell, tmp_path, folder):
    cache = file_with("shared", tmp_path / "cache/entry").parent
    (prefix := cache / "prefix").mkdir()
    shell(f"echo x > {cache}/entry; touch here {prefix}/made", reads=[cache], writes=[prefix])
    assert (cache / "entry").read_text() == "shared"
    assert list(folder.iterdir()) == []
    assert (prefix / "made").exists()


def test_a_path_through_symbolic_links_works(shell, tmp_path):
    file_with("found\n", tmp_path / "disk/cache/entry")
    (tmp_path / "mount").symlink_to("disk")
    (tmp_path / "home").symlink_to(tmp_path / "mount/cache")
    assert shell(f"cat {tmp_path}/home/entry", reads=[tmp_path / "home/entry"]).output == "found\n"


def test_a_link_in_a_built_folder_shows_nothing_more(shell, tmp_path):
    other = file_with("other\n", tmp_path / "elsewhere/file")
    (prefix := tmp_path / "prefix").mkdir()
    (prefix / "bin").symlink_to(other.parent)
    assert shell(f"cat {prefix}/bin/file 2>/dev/null", reads=[prefix, prefix / "bin"]).output == ""


def test_naming_a_python_brings_its_packages(shell):
    python = Path(sys.executable)
    assert shell(f"{python} -c 'import psutil, ssl'", reads=[python, python.parent]).status == 0


def test_the_owners_limits_are_ceilings(shell):
    assert shell("sleep 60", Policy(limits=Limits(seconds=0.2)), limits=Limits(seconds=600)).timed_out


def test_scratch_space_is_bounded(shell):
    ended = shell("head -c 40M /dev/zero > /tmp/big", limits=Limits(memory_bytes=64 * 2**20))
    assert "No space left" in ended.output


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        (Policy(), ""),
        (Policy(gpu=True), "dri/renderD128 kfd nvidia0"),
        (Policy(View(devices=("accel/accel*",)), gpu=True), "accel/accel0"),
    ],
)
def test_only_a_gpu_runner_shows_devices_and_only_those_of_gpus(
    shell, tmp_path, monkeypatch, policy, expected
):
    """Plain files stand in for the devices."""
    monkeypatch.setattr("oddlane.jobs.sandbox.mounts.DEV", dev := tmp_path / "dev")
    for name in ("nvidia0", "kfd", "dri/renderD128", "dri/card0", "accel/accel0", "sda"):
        file_with(f"{name}\n", dev / name)
    seen = shell(f"find {dev} -type f 2>/dev/null | sort | xargs -r cat", policy, gpu=True)
    assert seen.output.split() == expected.split()


def test_a_named_device_that_is_missing_is_reported(shell):
    with pytest.raises(UnableError, match="no /dev/no-such-gpu, which `devices`"):
        shell("true", Policy(View(devices=("no-such-gpu",)), gpu=True), gpu=True)


def test_without_bubblewrap_nothing_runs(shell, folder, monkeypatch):
    monkeypatch.setenv("PATH", str(folder))
    with pytest.raises(UnableError, match="Install the bubblewrap package"):
        shell("/bin/touch ran", writes=[folder])
    assert list(folder.iterdir()) == []


def test_the_sandboxs_failure_is_not_taken_for_the_programs(shell, tmp_path):
    assert shell("exit 1").status == 1
    with pytest.raises(UnableError, match=r"sandbox can't start.*bwrap.*missing"):
        shell("exit 1", writes=[tmp_path / "missing"])


@pytest.fixture
def serve(tmp_path):
    """Starts a web server on the host's loopback, and gives its HOST:PORT."""
    file_with("wheel", tmp_path / "site/file")
    servers = []

    def start():
        handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        return f"127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


GET = "import sys, urllib.request as web; print(web.urlopen(f'http://{sys.argv[1]}/file').read().decode())"
DIRECT = "import sys, http.client as web; web.HTTPConnection(sys.argv[1]).connect()"
TUNNEL = """
import os, sys, http.client as web
proxy = web.HTTPConnection(os.environ["https_proxy"].removeprefix("http://"))
proxy.set_tunnel(sys.argv[1])
proxy.request("GET", "/file")
print(proxy.getresponse().read().decode())
"""


@pytest.fixture
def fetch(folder):
    def run(launcher, code, address, network):
        unproxied = {name: None for name in os.environ if name.lower().endswith("_proxy")}
        argv = [sys.executable, "-c", code, address]
        return launcher.run(Launch(argv, folder, unproxied, [Path(sys.executable)], network=network)).output

    return run


def test_a_subject_has_no_network_whatever_builds_may_reach(serve, fetch):
    index = serve()
    assert fetch(Launcher(), GET, index, network=False) == "wheel\n"
    assert "Connection refused" in fetch(Sandbox(Policy(build_hosts=(index,))), GET, index, network=False)


def test_a_build_has_no_network_until_hosts_are_listed(serve, fetch):
    address = serve()
    assert "Not in oddlane's build_hosts" in fetch(Sandbox(), GET, address, network=True)
    assert "Connection refused" in fetch(Sandbox(), DIRECT, address, network=True)


def test_a_client_that_hangs_up_early_breaks_no_thread_of_the_proxy(monkeypatch):
    errors, copy = [], proxies._copy

    def copy_uploads_late(source, sink):
        """As on a busy machine, where the answer is over before the other thread has started."""
        if sink.getsockname() != listener.getsockname():
            time.sleep(0.2)
        copy(source, sink)

    monkeypatch.setattr(proxies, "_copy", copy_uploads_late)
    monkeypatch.setattr(threading, "excepthook", errors.append)
    before = set(threading.enumerate())
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        with proxies.Proxy([address]) as proxy:
            with socket.socket(fileno=os.dup(proxy.inner_end)) as line:
                socket.send_fds(line, [b"."], [listener.fileno()])
            with socket.create_connection(listener.getsockname()) as client:
                client.sendall(f"CONNECT {address} HTTP/1.1\r\n\r\n".encode())
                client.recv(1)  # Closing with the rest unread resets the connection.
            server.accept()[0].close()
        wait_until(
            lambda: not {each for each in threading.enumerate() if each.name == "oddlane-proxy"} - before
        )
    assert errors == []


@pytest.mark.parametrize("code", [GET, TUNNEL], ids=["http", "tunnel"])
def test_a_build_reaches_the_listed_hosts_and_no_other_service(serve, fetch, code):
    index, other_service = serve(), serve()
    sandbox = Sandbox(Policy(build_hosts=(index,)))
    assert fetch(sandbox, code, index, network=True) == "wheel\n"
    assert "Not in oddlane's build_hosts" in fetch(sandbox, code, other_service, network=True)
    assert "Connection refused" in fetch(sandbox, DIRECT, other_service, network=True)
