"""Made-up results in the product's own shapes: more nights than a test could run, and a search with IR."""

import hashlib
from pathlib import Path

from oddlane.bot.handlers import job_history, regressions, triggers
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.stored_runs import StoredRun
from oddlane.bot.settings.model import Settings, SettingsFile, Variables
from oddlane.bot.state.monitors import HardwareResult, MonitorRun, Tested
from oddlane.bot.state.regressions import Affected, Regression
from oddlane.bot.state.triggers import MonitorTrigger, SearchTrigger
from oddlane.jobs.bisect.request import End, Request
from oddlane.jobs.bisect.result import Change, Culprit, Result, Sample, Step
from oddlane.jobs.catalogue.compare import Difference
from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.model import CaseTest, Overlay, Probe, ProbeResult, Run, Variant, Wheel
from oddlane.jobs.projects import TRITON
from oddlane.jobs.queue.jobs import Priority, finish
from oddlane.jobs.queue.specs import BisectionJob, CatalogueJob, CatalogueResult, CatalogueRun
from oddlane.jobs.store.database import Database
from oddlane.jobs.store.queue import JobRow, TaskRow

DAY = 24 * 3600
WRONG = "lane 3: got 7.0, want nan"
TRACEBACK = "Traceback (most recent call last):\n" + '  File "case.py", line 9, in check\n' * 20 + WRONG
COMMITS, CULPRIT = 400, 263
PROBED = (399, 0, 200, 300, 250, 275, 262, 268, 265, 263)


def bot_on(url, home, tables=None, **variables):
    settings = Settings(Variables(home=Path(home), **variables), SettingsFile.model_validate(tables or {}))
    return Bot(settings, Database(url))


def commit(number):
    return hashlib.sha1(str(number).encode()).hexdigest()


def result(case, target, outcome):
    said = {"fail": {"detail": WRONG, "output": TRACEBACK}, "unsupported": {"detail": "it lacks tl.gather"}}
    return CaseResult(case=case, target=target, kind="promise", outcome=outcome, **said.get(outcome, {}))


def store_run(bot, session, results, *, when, release=None):
    """A nightly run of Triton, on a release or else on a commit. `results` is by hardware."""
    revision = release or commit(when)
    source = Wheel(project=TRITON, version=release) if release else _overlay(revision)
    reports = {
        name: Report(environment={"device": name}, results=tuple(rows)) for name, rows in results.items()
    }
    at = Tested(level="release" if release else "commit", revision=revision)
    results = tuple(HardwareResult(hardware=name, report=report) for name, report in reports.items())
    suite_run = MonitorTrigger(
        run_id=StoredRun.begin(
            session, MonitorRun(kind="nightly", project="triton", at=at, results=results)
        ).id
    )
    job = _submit(session, CatalogueJob(variants=(Variant(sources=(source,)),)), suite_run, when)
    runs = tuple(CatalogueRun(variant=0, hardware=name, report=report) for name, report in reports.items())
    end(bot, session, job, CatalogueResult(runs=runs))
    return job.id


def begin_search(session, case, when):
    """Every probe but the last has answered."""
    ends = {
        name: End(level="commit", revision=commit(at)) for name, at in (("good", 0), ("bad", COMMITS - 1))
    }
    request = Request(project=TRITON, test=CaseTest(case=case), target="cuda", **ends)
    search = SearchTrigger(run_id=int(when * 1_000_000), hardware="", since=request.good, differences=())
    job = _submit(session, BisectionJob(request=request), search, when)
    for position in PROBED:
        probe = Probe(variant=_variant(position), test=request.test, target="cuda", runs=3)
        payload = probe.model_copy(update={"place": (position, COMMITS)}).model_dump(mode="json")
        step = TaskRow(job=job, queue="gpu", payload=payload, created=when)
        session.add(step if position == CULPRIT else _answered(step))
    session.flush()
    return job.id


def end_search(bot, session, job_id, hardware=""):
    job = session.get_one(JobRow, job_id)
    _answered(session.query(TaskRow).filter_by(job=job, state="waiting").one())
    blamed = Culprit(
        project="triton",
        commit=commit(CULPRIT),
        subject="[FRONTEND] Sort with min and max (#6769)",
        pull_request=6769,
        evidence="overlay",
    )
    change = Change(
        direction="regressed",
        target="cuda",
        confidence=0.999,
        path=(Step(project="triton", level="commit", before=commit(CULPRIT - 1), after=blamed.commit),),
        before=_sample(CULPRIT - 1),
        after=_sample(CULPRIT),
        culprit=blamed,
    )
    found, request = Result(verdict="found", changes=(change,)), triggers.job_of(session, job_id).spec.request
    end(bot, session, job, found)
    broke = Difference(direction="regressed", before=None, after=result(request.test.case, "cuda", "fail"))
    regression = Regression(
        found_by="nightly",
        job_id=job_id,
        request=request,
        result=found,
        affected=(
            Affected(difference=broke, hardware=hardware, seen=job.created, revision=request.bad.revision),
        ),
    )
    regressions.store(session, f"finding-{job_id}", regression)


def end(bot, session, job, found):
    job.result = found.model_dump(mode="json")
    finish(session, job, "done")
    job.finished, job.news_at = job.created + 140, None
    done = triggers.job_of(session, job.id)
    job_history.enter(bot, session, done, triggers.take_open(session, done))


def _submit(session, spec, trigger, when):
    job = triggers.submit(
        session, spec, trigger, key=trigger.digest(), scope="nightly triton", priority=Priority.NIGHTLY
    )
    row = session.get_one(JobRow, job.id)
    row.state, row.created = "running", when
    return row


def _overlay(revision):
    return Overlay(project=TRITON, commit=revision, wheel=Wheel(project=TRITON, version="3.4.0"))


def _variant(position):
    return Variant(sources=(_overlay(commit(position)),))


def _seen(position):
    if position == 250:
        return Run(outcome="unsupported", detail="The control kernel doesn't compile.")
    fails = position >= CULPRIT
    lines = [f"  %{number} = arith.addi %{number - 1}, %c1 : tensor<8xi32>" for number in range(1, 400)]
    lines[200] = f"  %201 = arith.{'maxnumf' if fails else 'maximumf'} %a, %b : tensor<8xf32>"
    said = {"outcome": "fail", "detail": WRONG, "output": TRACEBACK} if fails else {"outcome": "pass"}
    return Run(ir="\n".join(lines), **said)


def _answered(step):
    seen = _seen(step.payload["place"][0])
    step.state, step.result = (
        "done",
        ProbeResult(runs=(seen,) * 3).model_dump(mode="json"),
    )
    return step


def _sample(position):
    failures = 3 * (position >= CULPRIT)
    counts = {"runs": 3, "passes": 3 - failures, "failures": failures}
    return Sample(revision=commit(position), variant=_variant(position), example=_seen(position), **counts)
