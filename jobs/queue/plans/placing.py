"""Which target a subject runs on, and which queue a target belongs to."""

from oddlane.jobs.model import CaseTest, Test, Variant
from oddlane.jobs.projects import TORCH, Project
from oddlane.jobs.queue.fleet import Need
from oddlane.jobs.queue.plans.values import Situation
from oddlane.jobs.store.queue import QueueName


def queues_for(target: str | None, situation: Situation) -> tuple[QueueName, ...]:
    """The better first. Inductor generates other code for a GPU than for a CPU, so it has two."""
    if target is None:
        return ("cpu",)
    spec = situation.catalogue.all_targets[situation.catalogue.target_name(target)]
    if spec.device is not None:
        return ("gpu",) if spec.device.startswith("cuda") else ("cpu",)
    by_target: dict[str, tuple[QueueName, ...]] = {"cuda": ("gpu",), "inductor": ("gpu", "cpu")}
    return by_target.get(spec.like, ("cpu",))


def need_for(target: str | None, hardware: str | None, situation: Situation) -> Need:
    """Where no runner has it, the need that is easiest to meet."""
    needs = [Need(queue=queue, hardware=hardware) for queue in queues_for(target, situation)]
    return next((need for need in needs if is_offered(need, situation)), needs[-1])


def is_offered(need: Need, situation: Situation) -> bool:
    return any(runner.meets(need) for runner in situation.runners)


def default_target(test: Test, project: Project | None, gpu: bool, situation: Situation) -> str:
    if isinstance(test, CaseTest):
        catalogue = situation.catalogue
        named = catalogue.targets_of(catalogue.case(test.case))
        if gpu and "cuda" in named:
            return "cuda"
        return next((name for name in named if gpu or "cpu" in queues_for(name, situation)), named[0])
    if project and project.module == TORCH.module:
        return "inductor"
    return "cuda" if gpu else "interpreter"


def project_of(variant: Variant) -> Project | None:
    return variant.sources[0].project if variant.sources else None
