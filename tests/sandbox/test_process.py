"""What both launchers promise: the status, the limits, and no process left behind."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from oddlane.jobs.sandbox.bubblewrap import Sandbox
from oddlane.jobs.sandbox.process import KEPT_OUTPUT_BYTES, CancelledError, Launch, Launcher, Limits
from tests.support.waiting import Sleeper, wait_until

MEGABYTE = 2**20


@pytest.fixture(params=[Launcher, Sandbox])
def launcher(request):
    return request.param()


@pytest.fixture
def shell(tmp_path):
    return lambda script, **more: Launch(["sh", "-c", script], tmp_path, **more)


@pytest.fixture
def python(tmp_path):
    reads = [Path(sys.executable)]
    return lambda code, **more: Launch([sys.executable, "-c", code], tmp_path, reads=reads, **more)


def test_the_status_and_both_streams_come_back(launcher, shell, tmp_path):
    log = tmp_path / "log"
    ended = launcher.run(shell("echo $WORD; echo two >&2; exit 3", variables={"WORD": "one"}), log)
    assert (ended.status, ended.output, ended.exceeded) == (3, "one\ntwo\n", None)
    assert log.read_text() == "one\ntwo\n"


def test_a_signal_is_a_negative_status(launcher, shell):
    assert launcher.run(shell("kill -SEGV $$")).status == -signal.SIGSEGV


def test_a_missing_program_is_named(launcher, tmp_path):
    ended = launcher.run(Launch(["no-such-program"], tmp_path))
    assert ended.status == 127
    assert "no-such-program" in ended.output


def test_a_script_with_crlf_line_ends_is_not_called_missing(tmp_path):
    (tmp_path / "check.sh").write_bytes(b"#!/bin/sh\r\nexit 0\r\n")
    (tmp_path / "check.sh").chmod(0o755)
    assert "CRLF" in Launcher().run(Launch(["./check.sh"], tmp_path)).output


def test_the_plain_launcher_passes_on_the_users_variables(shell, monkeypatch):
    monkeypatch.setenv("KEPT", "kept")
    monkeypatch.setenv("DROPPED", "dropped")
    assert Launcher().run(shell("echo $KEPT$DROPPED", variables={"DROPPED": None})).output == "kept\n"


def test_a_long_lived_process_talks_over_pipes_and_passed_descriptors(launcher, python):
    ours, theirs = os.pipe()
    code = f"import os; os.write({theirs}, input().encode()); print('said')"
    with launcher.start(python(code), pass_fds=[theirs]) as process, os.fdopen(ours, "rb") as side:
        os.close(theirs)
        process.stdin.write(b"hello\n")
        process.stdin.flush()
        assert (side.read(), process.stdout.read()) == (b"hello", b"said\n")
        assert process.wait().status == 0


def test_a_daemon_ends_with_the_program_that_started_it(launcher, shell):
    sleeper = Sleeper()
    with launcher.start(shell(f"{sleeper.as_daemon}; read go")) as process:
        wait_until(sleeper.running)
        process.stdin.close()
        process.wait()
    assert not sleeper.running()


def test_the_time_limit_ends_the_whole_tree(launcher, shell):
    sleeper = Sleeper()
    ended = launcher.run(shell(f"{sleeper.as_daemon}; {sleeper.command}", limits=Limits(seconds=0.5)))
    assert ended.timed_out
    assert not sleeper.running()


def test_memory_is_limited_but_not_the_address_space(launcher, python):
    limits = Limits(seconds=60, memory_bytes=64 * MEGABYTE)
    reserves = "import mmap, time; m = mmap.mmap(-1, 2**40, mmap.MAP_PRIVATE, prot=0); time.sleep(0.3)"
    uses = f"import time; kept = b'x' * {128 * MEGABYTE}; time.sleep(60)"
    assert launcher.run(python(reserves, limits=limits)).status == 0
    assert launcher.run(python(uses, limits=limits)).exceeded == "memory"


def test_the_number_of_processes_is_limited(launcher, shell):
    sleeper = Sleeper()
    many = f"for n in $(seq 20); do {sleeper.command} & done; wait"
    assert launcher.run(shell(many, limits=Limits(seconds=60, processes=10))).exceeded == "processes"
    assert not sleeper.running()


@pytest.mark.parametrize(
    "writing",
    [
        "for n in 1 2 3 4; do mkdir $n; head -c 400K /dev/zero > $n/file; done",
        "exec 3> file; rm file; head -c 2M /dev/zero >&3",
        "seq 300 | xargs touch",
    ],
    ids=["in all", "deleted but open", "empty files"],
)
def test_what_it_writes_to_disk_is_limited(launcher, shell, tmp_path, writing):
    limits = Limits(seconds=60, disk_bytes=MEGABYTE)
    assert launcher.run(shell(f"{writing}; sleep 60", writes=[tmp_path], limits=limits)).exceeded == "disk"


def test_links_and_holes_take_no_room_on_disk(launcher, shell, tmp_path):
    writing = "head -c 700K /dev/zero > file; ln file again; ln -s /usr usr; truncate -s 1G hole; sleep 0.3"
    ended = launcher.run(shell(writing, writes=[tmp_path], limits=Limits(disk_bytes=MEGABYTE)))
    assert (ended.status, ended.exceeded) == (0, None)


def test_output_is_limited_and_only_its_end_is_kept(launcher, shell):
    assert launcher.run(shell("yes", limits=Limits(output_bytes=MEGABYTE))).exceeded == "output"
    output = launcher.run(shell("seq 100000")).output
    assert len(output) == KEPT_OUTPUT_BYTES
    assert output.endswith("\n100000\n")


def test_cancelling_ends_what_other_threads_run_and_refuses_more(launcher, shell):
    sleeper = Sleeper()
    with ThreadPoolExecutor() as pool, launcher:
        runs = [pool.submit(launcher.run, shell(sleeper.command)) for _ in range(3)]
        wait_until(lambda: len(sleeper.running()) == 3)
    assert [type(run.exception()) for run in runs] == [CancelledError] * 3
    assert not sleeper.running()
    with pytest.raises(CancelledError):
        launcher.run(shell("true"))


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT])
def test_nothing_outlives_oddlane(launcher, tmp_path, blow):
    sleeper = Sleeper()
    kind = type(launcher)
    code = f"""
import pathlib
from {kind.__module__} import Launch, {kind.__name__}
{kind.__name__}().run(Launch(["sh", "-c", "{sleeper.as_daemon}; {sleeper.command}"], pathlib.Path.cwd()))
"""
    command = [sys.executable, "-c", code]
    with subprocess.Popen(
        command, cwd=tmp_path, start_new_session=True, stderr=subprocess.DEVNULL
    ) as oddlane:
        wait_until(lambda: len(sleeper.running()) == 2)
        os.killpg(oddlane.pid, blow)
    wait_until(lambda: not sleeper.running())
