"""Any job, at any point in its life, as the text of a comment and the title of a check."""

from dataclasses import dataclass, replace

from oddlane.bot.github.posts import Annotation
from oddlane.bot.reports import bisection, explain, reduce
from oddlane.bot.reports.bisection.pages import MarkdownPage
from oddlane.bot.reports.catalogue.markdown import differences_markdown, run_markdown
from oddlane.bot.reports.check import report as check
from oddlane.bot.reports.check import wording as check_wording
from oddlane.bot.reports.check.summary import summary as check_summary
from oddlane.bot.reports.markdown import block, code, folded, prose
from oddlane.bot.reports.text import count
from oddlane.bot.wording import fuzzing
from oddlane.bot.wording.jobs import described, revision, runner, state_of
from oddlane.jobs.bisect.request import Request
from oddlane.jobs.bisect.result import Result
from oddlane.jobs.check.result import CheckResult
from oddlane.jobs.explain import Explanation
from oddlane.jobs.model import Overlay
from oddlane.jobs.queue.comparison import answered, broken_build, comparison_of
from oddlane.jobs.queue.jobs import Job
from oddlane.jobs.queue.specs import (
    BisectionJob,
    CatalogueJob,
    CatalogueResult,
    CatalogueRun,
    FuzzJob,
    FuzzResult,
    JobSpec,
)
from oddlane.jobs.reduce.result import Reduction

CHECK_VERDICTS = {0: "pass", 1: "fail", 3: "unable"}


@dataclass(frozen=True)
class Outcome:
    verdict: str | None
    """None while it runs."""
    title: str
    """Plain text, and only our own."""
    text: str
    is_news: bool = False
    """Worth a comment that nobody asked for."""
    can_wait: bool = False
    annotations: tuple[Annotation, ...] = ()
    job_id: int = 0
    page: str | None = None

    @property
    def marker(self) -> dict[str, str | int]:
        if self.verdict is None:
            return {"job": self.job_id, "state": "running"}
        return {"job": self.job_id, "state": "done", "verdict": self.verdict}


def of(job: Job, *, page: str | None, strict: bool = False) -> Outcome:
    return _labelled(_ended(job, strict) if job.finished else _running(job), job, page)


def of_unbuilt_check(job: Job, reason: str, *, page: str | None) -> Outcome:
    return _labelled(_unbuilt("The head can't be built, so it was not checked.", reason), job, page)


def _labelled(outcome: Outcome, job: Job, page: str | None) -> Outcome:
    text = f"{outcome.text}{not_covered(job.spec) if job.state == 'done' else ''}"
    return replace(outcome, job_id=job.id, page=page, text=with_page(text, page))


def not_covered(spec: JobSpec) -> str:
    if isinstance(spec, BisectionJob) or not spec.uncovered:
        return ""
    left, source = (
        spec.uncovered,
        (spec.variants[0] if isinstance(spec, CatalogueJob | FuzzJob) else spec.variant).sources[0],
    )
    assert isinstance(source, Overlay) and source.wheel
    parts = [f"the native changes of {count(len(left.commits), 'commit')}"] if left.commits else []
    parts += [f"the new pin of {code(pin.project)}" for pin in left.pins]
    lacking = " and ".join(parts) or "some native changes"
    return (
        f"\n\nThe Python ran on the wheel {code(source.wheel.version)}. Not covered: {lacking} on the branch."
    )


def with_page(text: str, page: str | None) -> str:
    return f"{text}\n\n[Each task, with its log]({page})" if page else text


def bisected(request: Request, result: Result) -> str:
    """A bisection's report. Its replay command names the target, even if the queue chose it."""
    target = request.target or next((change.target for change in result.changes), None)
    return bisection.markdown(request.model_copy(update={"target": target}), result)


def _running(job: Job) -> Outcome:
    what = described(job.spec)
    # Leaving the queue is not worth an edit.
    state = state_of(job) if job.no_worker or job.tasks_done else "The result will appear here."
    parts = [f"{what[0].upper()}{what[1:]}. {state}"]
    if isinstance(job.spec, BisectionJob) and isinstance(job.result, Result):
        found = (
            bisection.headline(job.spec.request, change, MarkdownPage()) for change in job.result.changes
        )
        parts += [f"So far: {line}." for line in found]
    title = "Waiting for a runner that can take it" if job.no_worker else "Running"
    return Outcome(None, title, "\n\n".join(parts), can_wait=job.no_worker is None)


def _ended(job: Job, strict: bool) -> Outcome:
    spec, result = job.spec, job.result
    if job.state == "cancelled":
        return Outcome("cancelled", "Cancelled", f"Cancelled while {described(spec)}.")
    if job.state == "done" and isinstance(spec, BisectionJob) and isinstance(result, Result):
        return Outcome(result.verdict, result.verdict, bisected(spec.request, result))
    if job.state == "done" and isinstance(spec, CatalogueJob) and isinstance(result, CatalogueResult):
        return compared(spec, result) if spec.variants[1:] else _ran(result.runs)
    if job.state == "done" and isinstance(spec, FuzzJob) and isinstance(result, FuzzResult):
        return _fuzzed(spec, result)
    if job.state == "done" and isinstance(result, Explanation | Reduction):
        text = explain.markdown(result) if isinstance(result, Explanation) else reduce.markdown(result)
        return Outcome(result.verdict, result.verdict, f"{text}\n\nFrom {described(spec)}.")
    if job.state == "done" and isinstance(result, CheckResult):
        return _checked(job, result, strict)
    why = f"It needs {runner(job.no_worker)}, and there is none." if job.no_worker else _reason(job.problem)
    return Outcome(
        "refused" if job.refused else "unable", "Not tested", f"**Gave up** {described(spec)}.\n\n{why}"
    )


def _ran(runs: tuple[CatalogueRun, ...]) -> Outcome:
    reports = [run.report for run in runs if run.report]
    results = [result for report in reports for result in report.results]
    parts = [
        _on(run.hardware if runs[1:] else "", run_markdown(run.report))
        if run.report
        else f"**Not run.** {_reason(run.unusable or '')}"
        for run in runs
    ]
    troubled = len(reports) < len(runs) or any(result.outcome == "error" for result in results)
    verdict = "unable" if troubled or not any(map(answered, reports)) else "pass"
    verdict = "fail" if any(result.is_broken_promise for result in results) else verdict
    return Outcome(verdict, verdict, "\n\n---\n\n".join(parts))


def compared(spec: CatalogueJob, result: CatalogueResult, *, tables: bool = True) -> Outcome:
    """A head against its merge base. A page leaves the tables out, and shows its own in full."""
    base, head = (revision(variant.sources[0].revision) for variant in spec.variants)
    if reason := broken_build(result):
        return _unbuilt(f"{head} can't be built, and its merge base {base} can.", reason)
    seen = comparison_of(result, wheel_is_behind=bool(spec.uncovered))
    sure = [each.direction for each in seen.differences if each.caveat is None]
    verdict = "unable" if seen.untested or "lost" in sure or not seen.compared else "pass"
    if "regressed" in sure:
        verdict, title = "fail", count(sure.count("regressed"), "new failure")
    elif seen.differences:
        title = count(len(seen.differences), "difference")
    else:
        title = (
            "No difference" if verdict == "pass" else "Not fully tested" if seen.compared else "Not tested"
        )
    parts = [
        f"### {title}",
        f"{head} against its merge base {base}: {count(seen.compared, 'result')} compared.",
    ]
    parts += [
        _on(name, differences_markdown(each)) for name, each in seen.by_hardware.items() if each and tables
    ]
    parts += [f"The {side} gave no result. {_reason(why)}" for side, why in seen.untested]
    if seen.flaky:
        names = ", ".join(code(name) for name in dict.fromkeys(each.after.case for each in seen.flaky[:20]))
        parts.append(f"Left out, because they didn't differ every time: {names}.")
    if seen.unavailable:
        parts.append(f"No runner has {', '.join(map(code, seen.unavailable))}.")
    return Outcome(verdict, title, "\n\n".join(parts), is_news=bool(seen.differences))


def _fuzzed(spec: FuzzJob, result: FuzzResult) -> Outcome:
    """With a merge base, only what that gets right every time and the head wrong every time."""
    parts, untested = [*map(_reason, result.problems)], not result.programs
    if spec.variants[1:]:
        seen = comparison_of(result.trials, wheel_is_behind=bool(spec.uncovered))
        failing = {
            each.after.case for each in seen.differences if each.direction == "regressed" and not each.caveat
        }
        parts += [f"The {side} gave no result. {_reason(why)}" for side, why in seen.untested]
        untested |= bool(seen.untested)
        base = f"its merge base {revision(spec.variants[0].sources[0].revision)}"
        noun, shown, left_out = (
            "new failure",
            f"Each passes on {base}.",
            f"that did not pass on {base} and fail here, every time",
        )
    else:
        results = (each for run in result.trials.runs if run.report for each in run.report.results)
        failing = {each.case for each in results if each.outcome == "fail"}
        noun, shown, left_out = "finding", "", "that did not fail again"
    found = [each for each in result.found if each.name in failing]
    if others := len(result.found) - len(found):
        parts.append(f"Left out: {count(others, 'finding')} {left_out}.")
    verdict = "fail" if found else "unable" if untested else "pass"
    title = count(len(found), noun) if found else "Not fully tested" if untested else f"No {noun}"
    opening = f"From {described(spec)}. {fuzzing.programs(spec, result)} {shown if found else ''}".strip()
    return Outcome(verdict, title, "\n\n".join([f"### {title}", opening, *fuzzing.findings(found), *parts]))


def _on(hardware: str, results: str) -> str:
    return f"On {code(hardware)}:\n\n{results}" if hardware else results


def _unbuilt(what: str, reason: str) -> Outcome:
    title = "The build fails"
    return Outcome("fail", title, f"### {title}\n\n{what}\n\n{_reason(reason)}", is_news=True)


def _checked(job: Job, result: CheckResult, strict: bool) -> Outcome:
    annotations = tuple(
        Annotation(
            path=finding.file,
            line=max(finding.line, 1),
            title=finding.kind,
            message=f"{check_wording.detail(finding)}\n\n{check_wording.advice(finding)}",
        )
        for finding in result.findings
        if not finding.file.startswith("/")
    )
    text = f"{check.markdown(result)}\n\nFrom {described(job.spec)}."
    verdict, title = CHECK_VERDICTS[result.status(strict)], check_summary(result)
    return Outcome(verdict, title, text, is_news=bool(result.findings), annotations=annotations)


def _reason(problem: str) -> str:
    """Shows a problem's first line and folds the rest, which is usually the end of a build's log."""
    first, _, rest = problem.strip().partition("\n")
    return f"{prose(first)}\n\n{folded('More', block(rest))}" if rest else prose(first)
