"""What the monitors could not test, in words."""

from collections.abc import Mapping, Sequence

from oddlane.bot.reports.bisection.naming import short
from oddlane.bot.reports.markdown import block
from oddlane.bot.reports.text import capped, count, shorten
from oddlane.bot.state.monitors import MonitorRun, NotCovered
from oddlane.jobs.queue.fleet import Requirements

LISTED = 10
MONITORS = {"watch": "Watching", "wheels": "Watching", "nightly": "The nightly run"}


def problems_of(monitor_run: MonitorRun) -> list[str]:
    at, problems = short(monitor_run.at.revision), []
    for suite_run in monitor_run.results:
        where = f"{at} on {suite_run.hardware}" if suite_run.hardware else at
        problems += [f"{where} was not tested: {suite_run.problem}"] if suite_run.problem else []
        silent = [
            f"{name}: {shorten(' '.join(why.split()), 200)}" for name, why in suite_run.unanswered.items()
        ]
        problems += (
            ["\n  ".join([f"At {where}, these gave no result:", *capped(silent, LISTED)])] if silent else []
        )
    if held := [
        each.after.case
        for search in monitor_run.searches
        if search.awaits_a_wheel
        for each in search.differences
    ]:
        names = ", ".join(capped([*dict.fromkeys(held)], LISTED))
        problems.append(
            f"At {at}, these fail, perhaps only since the wheel is too old. The next wheel will tell: {names}"
        )
    if monitor_run.fuzzing and monitor_run.fuzzing.problem:
        problems.append(f"{at} was not fuzzed: {monitor_run.fuzzing.problem}")
    stopped = (each.interruption for each in monitor_run.searches if each.interruption is not None)
    return [*problems, *(f"A search at {at} was interrupted: {why}" for why in dict.fromkeys(stopped))]


def no_worker(need: Requirements) -> str:
    return f"No runner{f' with {need.hardware}' if need.hardware else ''} takes the {need.queue} queue."


def not_covered(left: NotCovered) -> str:
    parts = [f"the new pin of {name}" for name in left.pins]
    if left.commits:
        commits = ", ".join(capped([short(each) for each in left.commits], LISTED))
        parts.insert(0, f"the native changes of {count(len(left.commits), 'commit')}, {commits}")
    return (
        f"The newest Python was tested on the wheel {left.wheel}. Not covered: {'; '.join(parts)}. "
        "The next wheel covers that."
    )


def outage_title(project: str, *, is_over: bool) -> str:
    return f"{'[over] ' if is_over else ''}oddlane can't fully test {project}"


def outage_body(outage: Mapping[str, Sequence[str]], *, is_over: bool) -> str:
    by_monitor: dict[str, dict[str, None]] = {}
    for source, problems in sorted(outage.items()):
        by_monitor.setdefault(MONITORS[source.split()[0]], {}).update(dict.fromkeys(problems))
    parts = [f"{name}:\n\n" + "\n\n".join(map(block, problems)) for name, problems in by_monitor.items()]
    opening = (
        "**This is over.** What was wrong last:"
        if is_over
        else "**A regression could go unnoticed.** oddlane keeps trying, and closes this when it is over."
    )
    return "\n\n".join([opening, *parts])
