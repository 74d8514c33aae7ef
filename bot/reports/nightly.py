"""A nightly run, for a terminal and as JSON."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from oddlane.bot.handlers.values import Round, Searched, Surveyed
from oddlane.bot.reports import bisection
from oddlane.bot.reports.bisection.naming import replay, short
from oddlane.bot.reports.catalogue.wording import HEADINGS, summary, what_changed
from oddlane.bot.reports.comments.dry_run import as_text
from oddlane.bot.reports.monitoring import not_covered, problems_of
from oddlane.bot.reports.text import count, printable, shorten
from oddlane.jobs.catalogue.compare import Difference
from oddlane.jobs.queue.jobs import Job

Problems = Mapping[str, str]
"""Why a project's round could not begin, by its name."""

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


def terminal(rounds: Sequence[Round], problems: Problems) -> str:
    parts = [part for round_ in rounds for part in _round(round_)]
    parts += [f"{name} was not tested: {problem}" for name, problem in problems.items()]
    new = sum(len(round_.new_failures) for round_ in rounds)
    unsure = problems or any(round_.is_incomplete for round_ in rounds)
    ending = (
        f"{count(new, 'new failure')}." if new else f"Nothing new failed{' in what ran' if unsure else ''}."
    )
    return printable("\n\n".join([*parts, ending]))


def document(rounds: Sequence[Round], problems: Problems) -> dict[str, Any]:
    return {
        "projects": [
            {
                "project": round_.project,
                "revision": round_.at.revision,
                "new_failures": len(round_.new_failures),
                "problems": [*round_.warnings, *problems_of(round_)],
                "not_covered": round_.not_covered and round_.not_covered.model_dump(),
                "runs": [_json_survey(survey) for survey in round_.surveys],
                "searches": [_json_search(search) for search in round_.searches],
                "posts": [
                    post.model_dump(include={"kind", "repository", "number", "title", "body"})
                    for post in round_.posts.values()
                ],
            }
            for round_ in rounds
        ],
        "not_started": [{"project": name, "problem": problem} for name, problem in problems.items()],
    }


def _round(round_: Round) -> Iterator[str]:
    for survey in round_.surveys:
        where = f"{round_.project} {short(round_.at.revision)}" + (
            f" on {survey.hardware}" if survey.hardware else ""
        )
        if survey.report and not survey.problem:
            baseline = FIRST_RUN[round_.dry_run] if survey.first else ""
            yield "\n".join(
                [f"{where}: {summary(survey.report)}{baseline}", *_differences(survey.differences)]
            )
    yield from (f"{round_.project}: {problem}" for problem in (*round_.warnings, *problems_of(round_)))
    if round_.not_covered:
        yield not_covered(round_.not_covered)
    yield from (bisection.terminal(search.request, search.result) for search in round_.searches)
    yield from (as_text(post) for post in round_.posts.values() if round_.dry_run)


def _differences(differences: Sequence[Difference]) -> Iterator[str]:
    for direction, heading in HEADINGS.items():
        if alike := [each for each in differences if each.direction == direction]:
            yield f"  {heading}:"
        for each in alike:
            name = " on ".join(filter(None, each.after.key))
            yield shorten(f"    {name}: {' '.join(what_changed(each).split())}", LINE_WIDTH)


def _json_survey(survey: Surveyed) -> dict[str, Any]:
    report, shown = survey.report, {"case", "target", "kind", "outcome", "detail", "seconds"}
    return {
        "hardware": survey.hardware,
        "sets_baseline": survey.first,
        "problem": survey.problem or None,
        "environment": report.environment if report else {},
        "results": [result.model_dump(include=shown) for result in report.results] if report else [],
        "differences": [_json_difference(each) for each in survey.differences],
    }


def _json_difference(difference: Difference) -> dict[str, str]:
    case, target = difference.after.key
    return {
        "case": case,
        "target": target,
        "direction": difference.direction,
        "detail": what_changed(difference),
    }


def _json_search(search: Searched) -> dict[str, Any]:
    found = bisection.document(search.result, builds=0, runs=0, replay=replay(search.request, ()))
    shown = {name: value for name, value in found.items() if name not in ("builds", "runs")}
    return {"cases": [_json_difference(each) for each in search.differences], **shown}
