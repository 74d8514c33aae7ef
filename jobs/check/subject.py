"""A check as a subject: what to run, and its outcome. Wrong means that there is a finding."""

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from jobs.check.result import CheckResult
from jobs.execution.observation import Observation
from repro.instrumentation.records import CAPTURING


def python_arguments(words: Sequence[str]) -> tuple[str, ...]:
    """What follows `python`. People also type the whole command, with its `python` or `pytest`."""
    if words and re.fullmatch(r"python[0-9.]*", words[0]):
        return tuple(words[1:])
    return ("-m", *words) if words and words[0] == "pytest" else tuple(words)


def observe(result: CheckResult) -> Observation:
    return Observation(output=result.output, seconds=result.seconds, **_verdict(result))


def _verdict(result: CheckResult) -> dict[str, Any]:
    if result.problem:
        return _cannot_tell(result.problem)
    if result.findings:
        first = result.findings[0]
        # Not the line: any edit above it moves it.
        kernel = _unnumbered(first.kernel) if first.generated else first.kernel
        file = "" if first.generated else PurePath(first.file).name
        places = [f"{each.kind} in {each.kernel}, {each.file}:{each.line}" for each in result.findings]
        signature = f"{first.kind} | {kernel} | {file}"
        return {
            "outcome": "fail",
            "failure": "assertion",
            "signature": signature,
            "detail": "\n".join(places),
            "failing": (_unnumbered(first.kernel),),
        }
    if result.exceeded:
        return _cannot_tell(f"the program was stopped at the limit on {result.exceeded}")
    if result.program_status:
        last_line = result.output.strip().splitlines()[-1:]
        return _cannot_tell(
            ": ".join([f"the program failed with status {result.program_status}", *last_line])
        )
    if not result.launches:
        return _cannot_tell("the program launched no Triton kernel")
    if sum(entry.launches for entry in result.unchecked) >= result.launches:
        return _cannot_tell(f"no launch could be judged: {result.unchecked[0].reason}")
    # What a CUDA graph captures has been launched, and checked, to warm it up.
    untried = {_unnumbered(entry.kernel) for entry in result.unchecked if entry.reason != CAPTURING}
    return {"outcome": "pass", "untried": tuple(sorted(untried))}


def _unnumbered(kernel: str) -> str:
    """Inductor numbers its kernels as they come."""
    return re.sub(r"^(triton_.*)_\d+$", r"\1", kernel)


def _cannot_tell(why: str) -> dict[str, Any]:
    return {"outcome": "unsupported", "detail": why}
