"""With no broker: the real steps, in the real sandbox, as threads of one process."""

import pytest

from oddlane.bot.service import service
from oddlane.jobs.model import CheckTest, Variant, Wheel
from oddlane.jobs.projects import TRITON
from oddlane.jobs.queue import jobs
from oddlane.jobs.queue.fleet import Requirements
from oddlane.jobs.queue.scheduler import Hooks
from oddlane.jobs.queue.specs import CatalogueJob, CheckJob
from tests.support.quick_jobs import BARE, BUILD, SCRIPT, Toy, script_job, submit
from tests.support.waiting import Sleeper, wait_until

TRITON_36 = Variant(sources=(Wheel(project=TRITON, version="3.6.0"),))
OVERRUN = """
import torch, triton, triton.language as tl

@triton.jit
def fill(out_ptr, BLOCK: tl.constexpr):
    tl.store(out_ptr + tl.arange(0, BLOCK), 1.0)

fill[(1,)](torch.zeros(5), BLOCK=8)
"""


@pytest.fixture
def do(database, settings_with):
    def run(*specs, **settings):
        told = {}
        hooks = Hooks(lambda _, job: told.update({job.id: job}))
        ids = [submit(database, spec, f"job {number}") for number, spec in enumerate(specs)]
        with service(settings_with(**settings), database, hooks, beat=False) as running:
            running.drain()
        return told[ids[0]] if len(ids) == 1 else [told[job_id] for job_id in ids]

    return run


def outcomes(job):
    return [
        (run.variant, run.repeat, [result.outcome for result in run.report.results])
        for run in job.result.runs
    ]


def test_a_bisection_on_several_slots_names_the_culprit(do, toy):
    job = do(toy.bisection(), slots=3)
    assert job.result.changes, job
    assert (job.result.verdict, job.result.changes[0].culprit.commit) == ("found", toy.culprit)


def test_a_commit_that_does_not_build_is_stepped_around(do, tmp_path):
    toy = Toy(tmp_path / "toy", build=f"! grep -q 'NUMBER = 1' toy.py && {BUILD}")
    assert do(toy.bisection()).result.changes[0].culprit.commit == toy.culprit


def test_only_what_differs_is_run_again(do, toy):
    differs = script_job(SCRIPT, (toy.variant(0), toy.variant(-1)), confirm=1)
    same = script_job(SCRIPT, (toy.variant(0), toy.variant(1)), confirm=1)
    differs, same = do(differs, same)
    assert outcomes(differs) == [(0, 0, ["pass"]), (1, 0, ["fail"]), (0, 1, ["pass"]), (1, 1, ["fail"])]
    assert outcomes(same) == [(0, 0, ["pass"]), (1, 0, ["pass"])]


def test_a_pull_requests_build_is_not_reused_as_a_trusted_one(do, tmp_path):
    toy = Toy(tmp_path / "toy", build='''echo "exit('built at $(date +%s%N)')" > "$ODDLANE_PREFIX/toy.py"''')
    variants = (toy.variant(0, trusted=False), toy.variant(0), toy.variant(0))
    stamps = [run.report.results[0].output for run in do(script_job("import toy", variants)).result.runs]
    assert stamps[0] != stamps[1] == stamps[2]


def test_a_subject_sees_neither_secrets_nor_oddlanes_data(do, tmp_path, monkeypatch):
    monkeypatch.setenv("ODDLANE_GITHUB_TOKEN", "made-up-token")
    source = f"""
import os
assert "made-up-token" not in str(os.environ)
assert not os.path.exists({str(tmp_path / "queue.db")!r})
assert os.listdir() == []
"""
    assert outcomes(do(script_job(source))) == [(0, 0, ["pass"])]


def test_cases_and_checks_run_in_the_sandbox(do, warm_root):
    cases = CatalogueJob(variants=(TRITON_36,), select=("nan/sort-keeps-values",), targets=("interpreter",))
    check = CheckJob(
        variant=TRITON_36, test=CheckTest(argv=("fill.py",), source=OVERRUN), target="interpreter"
    )
    cases, check = do(cases, check, home=warm_root)
    assert outcomes(cases) == [(0, 0, ["fail"])]
    assert [(finding.kind, finding.line) for finding in check.result.findings] == [("out-of-bounds-write", 6)]


def test_without_a_sandbox_the_job_is_refused(do, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    job = do(script_job(f"open({str(tmp_path / 'ran')!r}, 'w')"), lease_seconds=1)
    assert (job.state, "sandbox can't start" in job.problem) == ("failed", True)
    assert not (tmp_path / "ran").exists()


def test_work_for_a_gpu_that_is_not_there_ends_at_once(do, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    job = do(CatalogueJob(variants=(BARE,), targets=("cuda",)), lease_seconds=2)
    assert (job.state, job.no_worker) == ("failed", Requirements(queue="gpu"))


def test_cancelling_kills_the_running_step(database, settings_with):
    sleeper = Sleeper()
    job_id = submit(database, script_job(f"import os; os.system({sleeper.command!r})"))
    with service(settings_with(lease_seconds=2), database, Hooks()):
        wait_until(sleeper.running)
        with database.transaction() as session:
            jobs.cancel(session, job_id)
        wait_until(lambda: not sleeper.running())


def test_a_stop_kills_the_step_and_the_next_start_takes_it_up(database, settings_with):
    sleeper = Sleeper()
    submit(database, script_job(f"import os; os.system({sleeper.command!r})"))
    for _ in range(2):
        # Far longer than the wait, so it is not a lapse that brings the step back.
        with service(settings_with(lease_seconds=600), database, Hooks()):
            wait_until(sleeper.running)
        assert not sleeper.running()
