"""A nightly run, for a terminal and as JSON."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from oddlane.bot.reports import bisection
from oddlane.bot.reports.bisection.naming import replay, short
from oddlane.bot.reports.catalogue.document import difference_document
from oddlane.bot.reports.catalogue.wording import HEADINGS, summary, what_changed
from oddlane.bot.reports.text import count, printable, shorten
from oddlane.bot.state.monitors import Fuzzing, HardwareResult, MonitorRun, SearchOutcome
from oddlane.bot.wording.dry_run import as_text
from oddlane.bot.wording.monitoring import not_covered, problems_of
from oddlane.jobs.catalogue.compare import Difference
from oddlane.jobs.queue.jobs import Job

Problems = Mapping[str, str]
"""Why a project's monitor run could not begin, by its name."""

LINE_WIDTH = 200
FIRST_RUN = {
    False: " This is the first run here, so it sets the baseline.",
    True: " There is no baseline to compare it with, and a dry run sets none.",
}
RATE_LIMITED = "GitHub's rate limit has been reached."
NOTHING_TO_RUN = "No project has a case or a script to run at night."


def choosing(project: str) -> str:
    return f"Looking for the newest revision of {project}"


def working(job: Job) -> str:
    return f"Job {job.id}: {job.doing or ('waiting for a runner' if job.state == 'queued' else 'under way')}"


def unsent(problem: str) -> str:
    return f"Not posted: {problem}"


def terminal(runs: Sequence[MonitorRun], problems: Problems, options: Sequence[str] = ()) -> str:
    parts = [part for monitor_run in runs for part in _parts(monitor_run, options)]
    parts += [f"{name} was not tested: {problem}" for name, problem in problems.items()]
    new = sum(len(monitor_run.new_failures) for monitor_run in runs)
    unsure = problems or any(monitor_run.is_incomplete for monitor_run in runs)
    ending = (
        f"{count(new, 'new failure')}." if new else f"Nothing new failed{' in what ran' if unsure else ''}."
    )
    return printable("\n\n".join([*parts, ending]))


def document(runs: Sequence[MonitorRun], problems: Problems) -> dict[str, Any]:
    return {
        "projects": [
            {
                "project": monitor_run.project,
                "revision": monitor_run.at.revision,
                "new_failures": len(monitor_run.new_failures),
                "problems": [*monitor_run.warnings, *problems_of(monitor_run)],
                "not_covered": monitor_run.not_covered and monitor_run.not_covered.model_dump(),
                "runs": [_json_run(suite_run) for suite_run in monitor_run.results],
                "fuzzing": _json_fuzzing(monitor_run.fuzzing) if monitor_run.fuzzing else None,
                "searches": [_json_search(search) for search in monitor_run.searches],
                "posts": [
                    post.model_dump(include={"kind", "repository", "number", "title", "body"})
                    for post in monitor_run.posts.values()
                ],
            }
            for monitor_run in runs
        ],
        "not_started": [{"project": name, "problem": problem} for name, problem in problems.items()],
    }


def _parts(monitor_run: MonitorRun, options: Sequence[str]) -> Iterator[str]:
    for suite_run in monitor_run.results:
        where = f"{monitor_run.project} {short(monitor_run.at.revision)}" + (
            f" on {suite_run.hardware}" if suite_run.hardware else ""
        )
        if suite_run.report and not suite_run.problem:
            baseline = FIRST_RUN[monitor_run.dry_run] if suite_run.first else ""
            lines = [*_differences(suite_run.differences), *_still_failing(suite_run)]
            yield "\n".join([f"{where}: {summary(suite_run.report)}{baseline}", *lines])
    if (fuzzing := monitor_run.fuzzing) and fuzzing.programs:
        counts = f"{count(fuzzing.programs, 'program')}, {count(len(fuzzing.findings), 'new finding')}"
        lines = [
            f"  {'regression' if each.last_good else 'old fault '}  {each.found.name}: "
            + each.found.finding.summary
            for each in fuzzing.findings
        ]
        opening = f"{monitor_run.project} {short(monitor_run.at.revision)} was fuzzed: {counts}."
        yield "\n".join([opening, *(shorten(" ".join(line.splitlines()), LINE_WIDTH) for line in lines)])
    yield from (
        f"{monitor_run.project}: {problem}" for problem in (*monitor_run.warnings, *problems_of(monitor_run))
    )
    if monitor_run.not_covered:
        yield not_covered(monitor_run.not_covered)
    yield from (bisection.terminal(each.request, each.result, options) for each in monitor_run.searches)
    yield from (as_text(post) for post in monitor_run.posts.values() if monitor_run.dry_run)


def _differences(differences: Sequence[Difference]) -> Iterator[str]:
    for direction, heading in HEADINGS.items():
        if alike := [each for each in differences if each.direction == direction]:
            yield f"  {heading}:"
        for each in alike:
            name = " on ".join(filter(None, each.after.key))
            yield shorten(f"    {name}: {' '.join(what_changed(each).split())}", LINE_WIDTH)


def _still_failing(suite_run: HardwareResult) -> Iterator[str]:
    changed = {each.after.key for each in suite_run.differences}
    results = suite_run.report.results if suite_run.report and not suite_run.first else ()
    if old := {each.case: None for each in results if each.outcome == "fail" and each.key not in changed}:
        yield shorten(f"  Still failing: {', '.join(old)}", LINE_WIDTH)


def _json_run(suite_run: HardwareResult) -> dict[str, Any]:
    report, shown = suite_run.report, {"case", "target", "kind", "outcome", "detail", "seconds"}
    return {
        "hardware": suite_run.hardware,
        "sets_baseline": suite_run.first,
        "problem": suite_run.problem or None,
        "environment": report.environment if report else {},
        "results": [result.model_dump(include=shown) for result in report.results] if report else [],
        "differences": [difference_document(each) for each in suite_run.differences],
    }


def _json_fuzzing(fuzzing: Fuzzing) -> dict[str, Any]:
    findings = [
        {
            "id": each.found.finding.cause.id,
            "case": each.found.name,
            "hardware": each.hardware,
            "last_good": each.last_good.at.revision if each.last_good else None,
            **each.found.finding.model_dump(include={"target", "summary", "script"}),
        }
        for each in fuzzing.findings
    ]
    return {"seed": fuzzing.spec.seed, "programs": fuzzing.programs, "findings": findings}


def _json_search(search: SearchOutcome) -> dict[str, Any]:
    found = bisection.document(search.result, builds=0, runs=0, replay=replay(search.request, ()))
    shown = {name: value for name, value in found.items() if name not in ("builds", "runs")}
    return {"cases": [difference_document(each) for each in search.differences], **shown}
