"""A job in a few words: what it is, and how far it has come."""

import shlex

from oddlane.bot.reports.bisection.naming import name_of, short
from oddlane.bot.reports.markdown import code, prose
from oddlane.bot.reports.text import count
from oddlane.jobs.model import Variant
from oddlane.jobs.queue.fleet import Need
from oddlane.jobs.queue.jobs import Job
from oddlane.jobs.queue.work import BisectionWork, CatalogueWork, CheckWork, Work

RUNNERS = {"build": "a runner that builds", "cpu": "a CPU runner", "gpu": "a GPU runner"}


def revision(text: str) -> str:
    return code(short(text))


def described(work: Work) -> str:
    match work:
        case BisectionWork(request=request):
            ends = f"{revision(request.good.revision)} and {revision(request.bad.revision)}"
            test = code(name_of(request.test))
            return f"bisecting {test} between {prose(request.project.name)} {ends}"
        case CheckWork():
            return f"checking {code(shlex.join(work.argv))}{laid(work.variant)}"
        case CatalogueWork():
            names = [*(work.select or ()), *(script.path.name for script in work.scripts)]
            what = "the catalogue" if work.select in ((), ("*",)) else code(" ".join(names))
            against = (
                f" and on its merge base {revision(work.variants[0].sources[0].revision)}"
                if work.variants[1:]
                else ""
            )
            return f"running {what}{laid(work.variants[-1])}{against}"


def laid(variant: Variant) -> str:
    names = [f"{prose(source.project.name)} {revision(source.revision)}" for source in variant.sources]
    return f" on {' with '.join(names)}" if names else ""


def state_of(job: Job) -> str:
    if job.no_runner:
        return f"It needs {runner(job.no_runner)}, and none is connected. It goes on when one is."
    if job.steps_done:
        return f"{count(job.steps_done, 'step')} done."
    return "It is in the queue." if job.state == "queued" else "It has started."


def runner(need: Need) -> str:
    return f"{RUNNERS[need.queue]} with {code(need.hardware)}" if need.hardware else RUNNERS[need.queue]
