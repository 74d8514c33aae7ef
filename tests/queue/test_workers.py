"""Real Celery workers on a real Redis."""

import signal
import tempfile
import threading

import pytest

from oddlane.bot.settings.runner import RunnerTable
from oddlane.jobs.queue.hardware import Gpu, alone_on
from oddlane.jobs.sandbox.process import CancelledError, Launcher
from tests.support.fleet import Fleet
from tests.support.quick_jobs import Toy, find, script_job, submit
from tests.support.waiting import Sleeper, wait_until


def test_builds_cross_machines_and_a_stop_is_clean(tmp_path, redis, database):
    toy, sleeper = Toy(tmp_path / "toy", commits=2, culprit=1), Sleeper()
    settings = '[runner]\nartefacts = "store"\nlease_seconds = 10'
    with Fleet(tmp_path, redis.url, settings, database_url=str(database.engine.url)) as fleet:
        for name in ("control", "build", "cpu"):
            fleet.worker(name, name)
        bisection = submit(database, toy.bisection())
        fleet.wait_until(lambda: find(database, bisection).finished)
        assert find(database, bisection).result.changes[0].culprit.commit == toy.culprit

        # Another machine's cache is empty, and the builds are there all the same.
        assert fleet.kill("cpu", signal.SIGTERM) == 0
        fleet.worker("other", "cpu", ODDLANE_HOME=tmp_path / "other")
        source = f"import os, toy; os.system({sleeper.command!r})"
        submit(database, script_job(source, (toy.variant(0),)), "long")
        fleet.wait_until(sleeper.running)
        assert [fleet.kill(name, signal.SIGTERM) for name in ("other", "build", "control")] == [0, 0, 0]
        assert not sleeper.running()
        wait_until(lambda: not fleet.survivors())

        logs = {name: (tmp_path / f"{name}.log").read_text() for name in ("build", "cpu", "other")}
        assert f"job={bisection} Building toy" in logs["build"]
        assert "Building" not in logs["cpu"] + logs["other"]
        assert redis.password not in fleet.logs()
        assert "Traceback" not in fleet.logs()


@pytest.mark.parametrize(
    ("arguments", "broker", "message"),
    [
        (["worker"], "", "set ODDLANE_BROKER_URL"),
        (["beat"], "", "set ODDLANE_BROKER_URL"),
        (["worker", "--queues", "CPU, biuld"], "", "Did you mean build?"),
        (["worker", "--queues", "cpu"], "not-a-url", "must be a Redis URL"),
    ],
)
def test_wrong_usage_is_named(quick_oddlane, arguments, broker, message):
    ran = quick_oddlane(*arguments, ODDLANE_BROKER_URL=broker)
    assert (ran.status, message in ran.err) == (2, True), ran.err


def test_a_gpu_worker_with_no_gpu_says_so(quick_oddlane, redis):
    ran = quick_oddlane("worker", "--queues", "gpu", ODDLANE_BROKER_URL=redis.url, CUDA_VISIBLE_DEVICES="")
    assert (ran.status, "needs a GPU" in ran.err) == (3, True), ran.err


def test_two_workers_on_one_gpu_take_turns(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    gpu, second = Gpu("H100", "GPU-1"), Launcher()
    threading.Timer(0.2, second.cancel).start()
    with alone_on(gpu, Launcher()), pytest.raises(CancelledError), alone_on(gpu, second):
        pass
    with alone_on(gpu, Launcher()), alone_on(Gpu("H100", "GPU-2"), Launcher()):
        pass


def test_build_hosts_are_taken_as_people_paste_them():
    table = RunnerTable(
        build_hosts=[" Mirror.Example ", "https://files.example/simple/", "mirror.example:8080"]
    )
    assert table.build_hosts == ("mirror.example", "files.example", "mirror.example:8080")
    with pytest.raises(ValueError, match="whole name"):
        RunnerTable(build_hosts=["*.example"])
