"""What the `[runner]` table allows and refuses, as a job's result shows it."""

import socket

import pytest
from pydantic import ValidationError

from oddlane.bot.service import service
from oddlane.jobs.queue.fleet import live_workers
from oddlane.jobs.queue.scheduler import Hooks
from tests.support.quick_jobs import Toy, find, script_job, submit


@pytest.fixture
def do(database, settings_with):
    def run(spec, **settings):
        job_id = submit(database, spec)
        with service(settings_with(**settings), database, Hooks(), beat=False) as running:
            running.drain()
        return find(database, job_id)

    return run


def test_a_subject_that_fills_the_disk_is_stopped_and_not_blamed(do):
    source = "import time; open('big', 'wb').write(bytes(3 * 2**20)); time.sleep(60)"
    [result] = do(script_job(source), disk_gb=0.001).result.runs[0].report.results
    assert (result.outcome, result.detail) == ("error", "it was stopped at the limit on disk")


def test_a_bisection_whose_builds_are_refused_a_host_says_which(do, tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{reserved.getsockname()[1]}"
        job = do(Toy(tmp_path / "toy", build=f"curl --fail http://{host}/llvm").bisection())
    assert job.state == "done" and not any(change.culprit for change in job.result.changes)
    assert f"asked for {host}, which the sandbox refused" in job.result.model_dump_json()


def test_another_makers_gpu_and_its_devices_can_be_named(setup_with, monkeypatch):
    assert setup_with().gpu is None
    setup = setup_with(gpu_name=" MI300X ", devices=[" /dev/kfd", "/dev/dri/"])
    assert (setup.gpu.name, setup.policy.view.devices) == ("MI300X", ("kfd", "dri"))
    monkeypatch.setenv("ROCR_VISIBLE_DEVICES", "1")
    assert setup_with(gpu_name="MI300X", devices=["/dev/kfd", "/dev/dri"]).gpu != setup.gpu


@pytest.mark.parametrize("typed", ["/dev", "kfd", "/opt/rocm", "/dev/../opt", ""])
def test_a_device_must_lie_in_dev(setup_with, typed):
    with pytest.raises(ValidationError, match="inside /dev"):
        setup_with(devices=[typed])


def test_a_named_gpu_opens_the_gpu_queue(database, settings_with):
    with (
        service(settings_with(gpu_name="MI300X"), database, Hooks(), beat=False),
        database.reading() as session,
    ):
        assert [worker.gpu for worker in live_workers(session) if "gpu" in worker.slots] == ["MI300X"]
