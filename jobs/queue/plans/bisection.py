"""A bisection's steps are the ladder's probes, as many at once as there are free runners."""

from contextlib import suppress

from jobs.bisection.ladder import next_step
from jobs.bisection.records import Record, Wanted
from jobs.errors import UnableError
from jobs.execution.observation import Observation
from jobs.lab import ProbeResult
from jobs.queue.fleet import Need, oldest_driver
from jobs.queue.plans.placing import default_target, is_offered, need_for
from jobs.queue.plans.values import Plan, Situation, Step
from jobs.queue.tasks import Probed, ProbeTask, Unusable, builds_for
from jobs.queue.work import BisectionWork


def plan_bisection(work: BisectionWork, situation: Situation) -> Plan:
    records = [record_of(step) for step in situation.steps]
    if records:
        # Runners come and go, and the search stays where it began.
        target, need = records[0].order.probe.target, situation.steps[0].need
    else:
        target = _target(work, situation)
        need = need_for(target, work.hardware, situation)
    project = work.request.project
    with situation.sources(work.request.python, project.kernels) as sources:
        if records:
            # It stays with its feed too.
            tested = (source.project for source in records[0].order.probe.recipe.sources)
            project = next((each for each in tested if each.name == project.name), project)
        elif need.queue == "gpu":
            with suppress(UnableError):
                project = sources.on_a_gpu(project, oldest_driver(situation.runners))
        request = work.request.model_copy(update={"target": target, "project": project})
        runners, builders = (max(1, situation.free_slots(each)) for each in (need, Need(queue="build")))
        step = next_step(request, records, sources, width=runners)
        # Builds take minutes and runs take seconds, so where there are builds, it is the builders that count.
        if builders != runners and isinstance(step, Wanted) and builds_for(ProbeTask(order=step.orders[0])):
            step = next_step(request, records, sources, width=builders)
    if not isinstance(step, Wanted):
        return Plan(result=step)
    numbered = enumerate(step.orders, len(records) + 1)
    return Plan(
        [Step(f"probe {number}", ProbeTask(order=order), need) for number, order in numbered], step.so_far
    )


def record_of(step: Step) -> Record:
    assert isinstance(step.task, ProbeTask)
    order, answer = step.task.order, step.answer
    if isinstance(answer, Probed):
        return Record(order=order, result=answer.result)
    assert isinstance(answer, Unusable)
    unknown = Observation(outcome="unsupported", detail=answer.reason)
    return Record(
        order=order, result=ProbeResult(observations=(unknown,) * order.probe.runs, built=answer.built)
    )


def _target(work: BisectionWork, situation: Situation) -> str | None:
    request = work.request
    if request.target or not (request.project.kernels or request.subject.kind in ("case", "check")):
        return request.target
    gpu = is_offered(Need(queue="gpu", hardware=work.hardware), situation)
    return default_target(request.subject, request.project, gpu, situation)
