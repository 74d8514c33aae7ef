"""A check as a subject: what to run, and its outcome. Wrong means that there is a finding."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from oddlane.jobs.check.result import CheckResult, Finding
from oddlane.jobs.model import Run
from oddlane.repro.instrumentation.fingerprint import unnumbered
from oddlane.repro.instrumentation.records import CAPTURING


def python_arguments(words: Sequence[str]) -> tuple[str, ...]:
    """What follows `python`. People also type the whole command, with its `python` or `pytest`."""
    if words and re.fullmatch(r"python[0-9.]*", words[0]):
        return tuple(words[1:])
    return ("-m", *words) if words and words[0] == "pytest" else tuple(words)


def observe(result: CheckResult, aim: str | None = None) -> Run:
    """With an `aim`, only the findings that it names count."""
    if result.problem:
        verdict = _cannot_tell(result.problem)
    else:
        verdict = (_aimed(result, aim) if aim else _first(result.findings)) or _without_finding(result)
    return Run(output=result.output, seconds=result.seconds, **verdict)


def _first(findings: Sequence[Finding]) -> dict[str, Any] | None:
    if not findings:
        return None
    first = findings[0]
    # Not the line: any edit above it moves it.
    kernel = unnumbered(first.kernel) if first.generated else first.kernel
    file = "" if first.generated else PurePath(first.file).name
    return _failure(findings, f"{first.kind} | {kernel} | {file}", [unnumbered(first.kernel)])


def _aimed(result: CheckResult, aim: str) -> dict[str, Any] | None:
    """Editing a faulty line changes its fingerprint and fixes nothing. So every finding that may be the same
    one counts, and they are numbered: the search leaves out as many as both ends have."""
    findings = [finding for finding in result.findings if _may_be(finding, aim)]
    if not findings:
        return None
    kernels = Counter(unnumbered(finding.kernel) for finding in findings)
    if all(finding.fingerprint != aim for finding in findings) and aim.count(":") == 2:
        # Another finding may be hiding the absence of this one.
        doubt = _without_finding(result)
        if doubt["outcome"] != "pass" or kernels.keys() & doubt["untried"]:
            return _cannot_tell(doubt.get("detail") or "a launch of that kernel was left unchecked")
    numbered = [
        f"{kernel}, finding {at + 1}" if at else kernel for kernel in kernels for at in range(kernels[kernel])
    ]
    return _failure(findings, aim, numbered)


def _may_be(finding: Finding, aim: str) -> bool:
    kind, function, hashed = finding.kind, *finding.fingerprint.partition(":")[2].partition(":")[::2]
    if aim.count(":") == 2:
        return aim.startswith(f"{kind}:{function}:") or (aim.startswith(f"{kind}:") and aim.endswith(hashed))
    names = {function, *map(unnumbered, (finding.kernel, *finding.other_kernels))}
    return unnumbered(aim.removeprefix(f"{kind}:")) in names


def _failure(findings: Sequence[Finding], signature: str, failing: Sequence[str]) -> dict[str, Any]:
    places = [f"{each.kind} in {each.kernel}, {each.file}:{each.line}" for each in findings]
    return {
        "outcome": "fail",
        "failure": "assertion",
        "signature": signature,
        "detail": "\n".join(places),
        "failing": tuple(failing),
    }


def _without_finding(result: CheckResult) -> dict[str, Any]:
    if result.exceeded:
        return _cannot_tell(f"the program was stopped at the limit on {result.exceeded}")
    if result.program_status:
        last_line = result.output.strip().splitlines()[-1:]
        return _cannot_tell(
            ": ".join([f"the program failed with status {result.program_status}", *last_line])
        )
    if not result.launches:
        return _cannot_tell("the program launched no Triton kernel")
    if not result.judged:
        return _cannot_tell(f"no launch could be judged: {result.unchecked[0].reason}")
    # What a CUDA graph captures has been launched, and checked, to warm it up.
    untried = {unnumbered(entry.kernel) for entry in result.unchecked if entry.reason != CAPTURING}
    return {"outcome": "pass", "untried": tuple(sorted(untried))}


def _cannot_tell(why: str) -> dict[str, Any]:
    return {"outcome": "unsupported", "detail": why}
