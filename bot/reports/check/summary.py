"""What a report says of the check as a whole: its verdict, what went wrong, and what it did not cover."""

import signal

from oddlane.bot.reports.check.wording import tests_named
from oddlane.bot.reports.text import count, printable
from oddlane.jobs.check.kinds import ONLY_WHEN_LARGE
from oddlane.jobs.check.result import KINDS, CheckResult, Unchecked

EMULATED = {
    "cuda": "The program's CUDA device was emulated on the CPU.",
    "inductor": (
        "For torch.compile, another back end was checked than the one that runs on this machine: "
        "Inductor's Triton code, in place of its C++. The C++ was not run, and its results may differ."
    ),
}


def summary(result: CheckResult) -> str:
    """Sums up the check in one line."""
    if not result.judged and not (result.findings or result.known):
        return f"Nothing was checked: {_why_nothing(result)}."
    launches = count(result.launches + result.skipped, "launch", "launches")
    unchecked = sum(entry.launches for entry in result.unchecked)
    remarks = [f"{len(result.known):,} known"] if result.known else []
    remarks += [f"{unchecked:,} unchecked"] if unchecked else []
    remarks += [f"{len(result.silenced):,} silenced"] if result.silenced else []
    remarks += [f"{count(result.skipped, 'repeat')} skipped"] if result.skipped else []
    noun = "new finding" if result.known else "finding"
    if result.findings:
        verdict = f"{count(len(result.findings), noun)} in {launches}"
    elif is_clean(result):
        verdict = f"Clean: no finding in {launches}"
    else:
        verdict = f"No {noun} in {launches}"
        remarks += [] if result.completed else ["the check is incomplete"]
    return "; ".join([verdict, *remarks]) + "."


def is_clean(result: CheckResult) -> bool:
    """Whether every launch was judged for every default kind, with no finding, known or silenced."""
    excused = result.findings or result.known or result.silenced or result.unchecked
    narrowed = set(KINDS) - set(result.kinds) - {ONLY_WHEN_LARGE} or "inductor" in result.emulated
    return result.completed and not (excused or narrowed)


def scope(result: CheckResult) -> list[str]:
    """Says where the check ran, and what it left out."""
    said = []
    if facts := result.environment:
        where = "in the interpreter" if facts.get("target") == "interpreter" else f"on {facts.get('device')}"
        said.append(f"Checked {where}, with Triton {facts.get('triton')} and torch {facts.get('torch')}.")
    said += [sentence for part, sentence in EMULATED.items() if part in result.emulated]
    if result.launches and (left_out := not_looked_for(result)):
        said.append(f"Not looked for: {'; '.join(left_out)}.")
    return said


def not_looked_for(result: CheckResult) -> list[str]:
    kinds = [kind for kind in KINDS if kind not in result.kinds]
    named = [f"{kind} (needs --large)" if kind == ONLY_WHEN_LARGE else kind for kind in kinds]
    return [*named, *result.not_looked_for]


def problems(result: CheckResult) -> list[str]:
    """Lists what went wrong, apart from the findings."""
    said = []
    if result.problem:
        said.append(f"The check can't be trusted here: {result.problem}.")
    if result.base_incomplete:
        said.append("The merge base could not be checked in full, so some of these findings may be old.")
    if result.interrupted:
        said.append("The check was interrupted, so these are only the findings so far.")
    elif result.exceeded:
        said.append(f"The program itself was stopped at the limit on {result.exceeded}.")
    elif result.program_status:
        said.append(f"The program itself failed, {_how_it_ended(result.program_status)}.")
    return said


def unchecked_line(entry: Unchecked) -> str:
    tests = f", in {tests_named(entry.tests)}" if entry.tests else ""
    return f"{entry.kernel} ({count(entry.launches, 'launch', 'launches')}{tests}): {entry.reason}."


def progress(so_far: CheckResult, doing: str) -> str:
    launches = count(so_far.launches + so_far.skipped, "launch", "launches")
    now = f"; {printable(doing)}" if doing else ""
    return f"oddlane: {count(len(so_far.findings), 'finding')} in {launches} so far{now}"


def _why_nothing(result: CheckResult) -> str:
    if result.launches > 1:
        return f"none of {result.launches:,} launches could be judged"
    if result.launches:
        return "the one launch could not be judged"
    if result.unchecked or result.problem:
        return "no launch could be seen"
    return "the program launched no Triton kernel"


def _how_it_ended(status: int) -> str:
    if status > 0:
        return f"with exit status {status}"
    return f"killed by signal {-status} ({signal.strsignal(-status)})"
