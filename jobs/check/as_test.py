"""Makes a check usable as the test of a bisection: a run fails if there is a finding."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

from oddlane.jobs.check.result import CheckResult, Finding
from oddlane.jobs.model import Run
from oddlane.repro.instrumentation.fingerprint import unnumbered
from oddlane.repro.instrumentation.records import CAPTURING


def python_arguments(words: Sequence[str]) -> tuple[str, ...]:
    """Returns the arguments for `python`. People also type the whole command, with `python` or `pytest`."""
    if words and re.fullmatch(r"python[0-9.]*", words[0]):
        return tuple(words[1:])
    return ("-m", *words) if words and words[0] == "pytest" else tuple(words)


def observe(result: CheckResult, wanted: str | None = None) -> Run:
    """Converts a check's result to a run. With `wanted`, from `--finding`, no other finding counts."""
    if result.problem:
        run = _cannot_tell(result.problem)
    else:
        run = (_matching(result, wanted) if wanted else _first(result.findings)) or _without_finding(result)
    return run.model_copy(update={"output": result.output, "seconds": result.seconds})


def _first(findings: Sequence[Finding]) -> Run | None:
    if not findings:
        return None
    first = findings[0]
    # The signature has no line number, since any edit above the line would change it.
    kernel = unnumbered(first.kernel) if first.generated else first.kernel
    file = "" if first.generated else PurePath(first.file).name
    return _failure(findings, f"{first.kind} | {kernel} | {file}", [unnumbered(first.kernel)])


def _matching(result: CheckResult, wanted: str) -> Run | None:
    """Fails for every finding that may be the wanted one, since editing a line changes its fingerprint.

    Each is a numbered subtest, so that the search can ignore as many as both of its ends have.
    """
    findings = [finding for finding in result.findings if _may_be(finding, wanted)]
    if not findings:
        return None
    kernels = Counter(unnumbered(finding.kernel) for finding in findings)
    if all(finding.fingerprint != wanted for finding in findings) and wanted.count(":") == 2:
        # The wanted finding may be missing only because the check was incomplete.
        otherwise = _without_finding(result)
        if otherwise.outcome != "pass" or kernels.keys() & otherwise.untried:
            return _cannot_tell(otherwise.detail or "a launch of that kernel was left unchecked")
    numbered = [
        f"{kernel}, finding {at + 1}" if at else kernel for kernel in kernels for at in range(kernels[kernel])
    ]
    return _failure(findings, wanted, numbered)


def _may_be(finding: Finding, wanted: str) -> bool:
    kind, function, hashed = finding.kind, *finding.fingerprint.partition(":")[2].partition(":")[::2]
    if wanted.count(":") == 2:
        same_kind = wanted.startswith(f"{kind}:")
        return wanted.startswith(f"{kind}:{function}:") or (same_kind and wanted.endswith(hashed))
    names = {function, *map(unnumbered, (finding.kernel, *finding.other_kernels))}
    return unnumbered(wanted.removeprefix(f"{kind}:")) in names


def _failure(findings: Sequence[Finding], signature: str, failing: Sequence[str]) -> Run:
    places = "\n".join(f"{each.kind} in {each.kernel}, {each.file}:{each.line}" for each in findings)
    return Run(
        outcome="fail", failure="assertion", signature=signature, detail=places, failing=tuple(failing)
    )


def _without_finding(result: CheckResult) -> Run:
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
    # A kernel that a CUDA graph captures was already launched, and checked, during the warm-up.
    untried = {unnumbered(entry.kernel) for entry in result.unchecked if entry.reason != CAPTURING}
    return Run(outcome="pass", untried=tuple(sorted(untried)))


def _cannot_tell(why: str) -> Run:
    return Run(outcome="unsupported", detail=why)
