"""A check is one step."""

from oddlane.jobs.check.result import CheckResult
from oddlane.jobs.model import CheckTest
from oddlane.jobs.queue.fleet import Need
from oddlane.jobs.queue.plans.placing import default_target, is_offered, need_for
from oddlane.jobs.queue.plans.values import Plan, Situation, Step
from oddlane.jobs.queue.tasks import Checked, CheckTask, Unusable
from oddlane.jobs.queue.work import CheckWork


def plan_check(work: CheckWork, situation: Situation) -> Plan:
    match [step.answer for step in situation.steps]:
        case [Checked(result=result)]:
            return Plan(result=result)
        case [Unusable(reason=reason)]:
            return Plan(result=CheckResult(problem=reason))
    test = CheckTest(argv=work.argv, source=work.source)
    target = work.target or default_target(test, None, is_offered(Need(queue="gpu"), situation), situation)
    task = CheckTask(variant=work.variant, test=test, target=target, in_checkout=work.in_checkout)
    return Plan([Step("check", task, need_for(target, None, situation))])
