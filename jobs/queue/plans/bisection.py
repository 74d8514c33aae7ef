"""A bisection's steps are its probes, as many at once as there are free runners."""

from contextlib import suppress

from oddlane.jobs.bisect import driver
from oddlane.jobs.bisect.driver import Wanted
from oddlane.jobs.errors import UnableError
from oddlane.jobs.model import Probe, ProbeResult, Run
from oddlane.jobs.queue.fleet import Need, oldest_driver
from oddlane.jobs.queue.plans.placing import default_target, is_offered, need_for
from oddlane.jobs.queue.plans.values import Plan, Situation, Step
from oddlane.jobs.queue.tasks import Probed, ProbeTask, Unusable, builds_for
from oddlane.jobs.queue.work import BisectionWork


def plan_bisection(work: BisectionWork, situation: Situation) -> Plan:
    records = [record_of(step) for step in situation.steps]
    if records:
        # Runners come and go, and the search stays where it began.
        target, need = records[0][0].target, situation.steps[0].need
    else:
        target = _target(work, situation)
        need = need_for(target, work.hardware, situation)
    project = work.request.project
    with situation.sources(work.request.python, project.kernels) as sources:
        if records:
            # It stays with its feed too.
            tested = (source.project for source in records[0][0].variant.sources)
            project = next((each for each in tested if each.name == project.name), project)
        elif need.queue == "gpu":
            with suppress(UnableError):
                project = sources.on_a_gpu(project, oldest_driver(situation.runners))
        request = work.request.model_copy(update={"target": target, "project": project})
        runners, builders = (max(1, situation.free_slots(each)) for each in (need, Need(queue="build")))
        step = driver.step(request, records, sources, width=runners)
        # Builds take minutes and runs take seconds, so where there are builds, it is the builders that count.
        if builders != runners and isinstance(step, Wanted) and builds_for(ProbeTask(probe=step.probes[0])):
            step = driver.step(request, records, sources, width=builders)
    if not isinstance(step, Wanted):
        return Plan(result=step)
    numbered = enumerate(step.probes, len(records) + 1)
    return Plan(
        [Step(f"probe {number}", ProbeTask(probe=probe), need) for number, probe in numbered], step.so_far
    )


def record_of(step: Step) -> tuple[Probe, ProbeResult]:
    assert isinstance(step.task, ProbeTask)
    probe, answer = step.task.probe, step.answer
    if isinstance(answer, Probed):
        return probe, answer.result
    assert isinstance(answer, Unusable)
    unknown = Run(outcome="unsupported", detail=answer.reason)
    return probe, ProbeResult(runs=(unknown,) * probe.runs, built=answer.built)


def _target(work: BisectionWork, situation: Situation) -> str | None:
    request = work.request
    if request.target or not (request.project.kernels or request.test.kind in ("case", "check")):
        return request.target
    gpu = is_offered(Need(queue="gpu", hardware=work.hardware), situation)
    return default_target(request.test, request.project, gpu, situation)
