"""How a fuzz job is spread over a fleet with a GPU, which the conversations lack."""

import time
from dataclasses import replace

import pytest

from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.fuzz.result import Finding, FuzzReport, Tally
from oddlane.jobs.model import Variant, Wheel
from oddlane.jobs.projects import TORCH
from oddlane.jobs.queue.fleet import Capabilities, Fleet
from oddlane.jobs.queue.fuzzing import plan_fuzz
from oddlane.jobs.queue.specs import FuzzJob
from oddlane.jobs.queue.tasks import Unusable
from oddlane.jobs.store.database import Database
from oddlane.jobs.store.queue import WorkerRow
from oddlane.repro.fuzz.task import Cause

OLD, NEW = (Cause(f"inductor/{name}-nan", "value", (name, "nan")) for name in ("mul", "erf"))
SPEC = FuzzJob(
    variants=tuple(Variant(sources=(Wheel(project=TORCH, version=each),)) for each in ("2.12.1", "2.13.0")),
    targets=("inductor", "cuda", "ptx"),
    seconds=400,
    seed=7,
    known={"cpu": (OLD,)},
)


@pytest.fixture
def fleet(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/db")
    with database.transaction() as session:
        for name, slots, gpu in (("a", {"cpu": 2, "build": 1}, None), ("b", {"gpu": 1}, "H100")):
            offered = Capabilities(name=name, slots=slots, cpu="AVX2", gpu=gpu).model_dump(mode="json")
            session.add(WorkerRow(name=name, capabilities=offered, alive_until=time.time() + 60))
        yield Fleet(session, Catalogue())
    database.close()


def having_found(tasks, *causes):
    found = [Finding(cause=each, target="inductor", summary="", script="1", known=False) for each in causes]
    report = FuzzReport(seed=0, versions={}, tallies={"inductor": Tally(programs=10)}, findings=found)
    return [replace(task, result=report) for task in tasks]


def test_every_slot_fuzzes_in_rounds_and_a_finding_is_tried_where_it_was_made(fleet):
    first, _ = plan_fuzz(SPEC, [], fleet, 600)
    second, _ = plan_fuzz(SPEC, done := having_found(first, NEW), fleet, 600)
    trials, result = plan_fuzz(SPEC, done + having_found(second), fleet, 600)

    requests = [task.payload.request for task in first + second]
    assert [each.targets for each in requests[:3]] == [("inductor", "ptx")] * 2 + [("inductor", "cuda")]
    assert [(each.seed, each.seconds) for each in requests] == [(seed, 200) for seed in range(7, 13)]
    assert [each.known for each in requests] == [(OLD,), (OLD,), (), (OLD, NEW), (OLD, NEW), (NEW,)]
    assert result.programs == {"inductor": 60}
    assert [
        (task.requirements.hardware, task.payload.position, script.name)
        for task in trials
        for script in task.payload.pinned
    ] == [
        *(("AVX2", place, "fuzz-inductor-erf-nan.py") for place in (0, 1)),
        *(("H100", place, "fuzz-inductor-erf-nan-gpu.py") for place in (0, 1)),
    ]


def test_rounds_fit_the_sandboxs_limit_and_end_when_the_revision_cannot_run(fleet):
    first, _ = plan_fuzz(SPEC, [], fleet, 100)
    unbuilt = [replace(task, result=Unusable(reason="No wheel.")) for task in first]
    more, result = plan_fuzz(SPEC, unbuilt, fleet, 100)

    assert first[0].payload.request.seconds == 50
    assert (more, result.programs, result.problems) == ([], {}, ("No wheel.",))
