"""A job in a few words: what it is, and how far it has come."""

import shlex

from oddlane.bot.reports.bisection.naming import name_of, short
from oddlane.bot.reports.bisection.progress import duration
from oddlane.bot.reports.markdown import code, prose
from oddlane.bot.reports.text import count
from oddlane.jobs.model import Variant
from oddlane.jobs.queue.fleet import Requirements
from oddlane.jobs.queue.jobs import Job
from oddlane.jobs.queue.specs import BisectionJob, CatalogueJob, CheckJob, FuzzJob, JobSpec, ToolJob

TOOLS = {"explain": "explaining", "reduce": "reducing"}
RUNNERS = {"build": "a runner that builds", "cpu": "a CPU runner", "gpu": "a GPU runner"}


def revision(text: str) -> str:
    return code(short(text))


def described(spec: JobSpec) -> str:
    match spec:
        case BisectionJob(request=request):
            ends = f"{revision(request.good.revision)} and {revision(request.bad.revision)}"
            test = code(name_of(request.test))
            return f"bisecting {test} between {prose(request.project.name)} {ends}"
        case CheckJob():
            known = f", against its merge base {revision(spec.base.sources[0].revision)}" if spec.base else ""
            return f"checking {code(shlex.join(spec.test.argv))}{_installed(spec.variant)}{known}"
        case ToolJob():
            good = f", against {revision(spec.base.sources[0].revision)}" if spec.base else ""
            return f"{TOOLS[spec.kind]} {code(name_of(spec.test))}{_installed(spec.variant)}{good}"
        case FuzzJob():
            return f"fuzzing{_installed(spec.variants[-1]).removeprefix(' on')} for {duration(spec.seconds)}"
        case CatalogueJob():
            names = [*(spec.select or ()), *(script.path.name for script in spec.scripts)]
            names += [each.name for each in spec.pinned]
            what = "the catalogue" if spec.select in ((), ("*",)) else code(" ".join(names))
            against = (
                f" and, to compare, on {revision(spec.variants[0].sources[0].revision)}"
                if spec.variants[1:]
                else ""
            )
            return f"running {what}{_installed(spec.variants[-1])}{against}"


def _installed(variant: Variant) -> str:
    names = [f"{prose(source.project.name)} {revision(source.revision)}" for source in variant.sources]
    return f" on {' with '.join(names)}" if names else ""


def state_of(job: Job) -> str:
    if job.no_worker:
        return f"It needs {runner(job.no_worker)}, and none is connected. It goes on when one is."
    if job.tasks_done:
        return f"{count(job.tasks_done, 'task')} done."
    return "It is in the queue." if job.state == "queued" else "It has started."


def runner(need: Requirements) -> str:
    return f"{RUNNERS[need.queue]} with {code(need.hardware)}" if need.hardware else RUNNERS[need.queue]
