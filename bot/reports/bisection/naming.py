"""Subjects, revisions and runs, in a few words each."""

import re
import shlex
from collections.abc import Sequence

from oddlane.bot.reports.text import count
from oddlane.jobs.bisect.oracle import NEW_LEVEL, NEW_OUTPUT
from oddlane.jobs.bisect.request import Budget, Request
from oddlane.jobs.bisect.result import Sample
from oddlane.jobs.model import (
    Build,
    CaseTest,
    CheckTest,
    Diff,
    Overlay,
    Patch,
    PytestTest,
    ScriptTest,
    Test,
    Variant,
)


def short(revision: str) -> str:
    return revision[:10] if re.fullmatch(r"[0-9a-f]{40,64}", revision) else revision


def name_of(test: Test) -> str:
    match test:
        case CaseTest():
            return test.case
        case ScriptTest():
            return test.path.name
        case PytestTest():
            return test.node
        case _:
            return shlex.join(test.argv)


def how_it_ran(variant: Variant) -> str:
    match source := variant.sources[0]:
        case Overlay():
            beneath = f"{short(source.wheel.version)} wheel" if source.wheel else "installed package"
            return f"its Python over the {beneath}{_without(source.diffs)}"
        case Patch():
            return f"the {short(source.wheel.version)} wheel, patched"
        case Build():
            return ("its files, with no build" if source.how == "none" else "built") + _without(source.diffs)
        case _:
            return f"the {short(source.revision)} wheel"


def _without(undone: Sequence[Diff]) -> str:
    return f", without {' and '.join(short(diff.start) for diff in undone)}" if undone else ""


def tally(sample: Sample, other_side: Sample | None = None) -> str:
    like = {NEW_OUTPUT: "prints as before", NEW_LEVEL: "short of the threshold"}
    if other_side and not sample.failures and other_side.example.signature in like:
        return f"{like[other_side.example.signature]} in {sample.passes} of {count(sample.runs, 'run')}"
    if sample.example.signature == NEW_OUTPUT:
        return f"prints differently in {sample.failures} of {count(sample.runs, 'run')}"
    if sample.example.signature == NEW_LEVEL:
        return f"past the threshold in {sample.failures} of {count(sample.runs, 'run')}"
    if sample.failures:
        return f"fails {sample.failures} of {count(sample.runs, 'run')}"
    if sample.passes:
        return f"passes {sample.passes} of {count(sample.runs, 'run')}"
    return "fails" if sample.example.outcome == "fail" else "can't tell"


def replay(request: Request, options: Sequence[str]) -> str:
    """`options` are those that the request no longer shows, such as --repo."""
    before, after = _test_words(request.test)
    words = ["oddlane", "bisect", *before, "--good", request.good.revision, "--bad", request.bad.revision]
    if request.project.name != "triton" and "--repo" not in options:
        words += ["--project", request.project.name]
    words += ["--target", request.target] if request.target else []
    words += ["--by", request.by] if request.by else []
    words += [word for hint in request.hints for word in ("--hint", hint)]
    words += ["--stop-at", request.stop_at] if request.stop_at != "commit" else []
    words += [word for each in request.held for word in ("--with", f"{each.project}=={each.version}")]
    budget, usual = request.budget, Budget()
    words += ["--max-builds", str(budget.builds)] if budget.builds != usual.builds else []
    words += ["--max-runs", str(budget.runs)] if budget.runs != usual.runs else []
    words += ["--max-minutes", f"{budget.seconds / 60:g}"] if budget.seconds is not None else []
    words += ["--all"] * request.find_all + ["--in-checkout"] * request.in_checkout
    return shlex.join([*words, *options, *(["--", *after] if after else [])])


def _test_words(test: Test) -> tuple[Sequence[str], Sequence[str]]:
    match test:
        case ScriptTest():
            return [str(test.path)], test.arguments
        case CaseTest() | PytestTest():
            return [name_of(test)], []
        case CheckTest():
            words = ["--check", *(word for kind in test.only for word in ("--only", kind))]
            words += ["--large"] * test.large + (["--finding", test.finding] if test.finding else [])
            return words, test.argv
        case _:
            return [], test.argv
