"""What each kind of job needs next, given its steps so far. A plan stores nothing, so it can be redone."""

from oddlane.jobs.queue.plans.bisection import plan_bisection
from oddlane.jobs.queue.plans.catalogue import plan_catalogue
from oddlane.jobs.queue.plans.check import plan_check
from oddlane.jobs.queue.plans.values import Plan, Situation
from oddlane.jobs.queue.work import BisectionWork, CatalogueWork, CheckWork, Work


def make_plan(work: Work, situation: Situation) -> Plan:
    match work:
        case BisectionWork():
            return plan_bisection(work, situation)
        case CatalogueWork():
            return plan_catalogue(work, situation)
        case CheckWork():
            return plan_check(work, situation)
