"""Turns a process's exit, or a step's exception, into a run."""

import os
import re
import shutil
import signal
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from oddlane.jobs.errors import FULL_DISK
from oddlane.jobs.execution.forks import Reply
from oddlane.jobs.execution.signature import Raised, blanked, complaints, last_exception
from oddlane.jobs.model import Failure, Run
from oddlane.jobs.sandbox.process import ProcessResult

OUTPUT_KEPT = 4000
DETAIL_KEPT = 1500
LEAST_FREE_BYTES = 1 << 20
CANNOT_TELL = 125
NOT_RUNNABLE = (126, 127)
SHELL_SIGNAL_BASE = 128
FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGXFSZ)
MACHINE_TROUBLE = re.compile(rf"{FULL_DISK.pattern}|Cannot allocate memory|CUDA (?:error: )?out of memory")
UNREADABLE = ("SyntaxError", "IndentationError")
FAILURES: dict[str, Failure] = {
    "AssertionError": "assertion",
    "Failed": "assertion",
    "ImportError": "import",
    "ModuleNotFoundError": "import",
    **dict.fromkeys(UNREADABLE, "import"),
}
CANNOT_START = re.compile(r"No module named|python[\d.]*: can't open file")
NO_DEVICE = re.compile(
    r"not compiled with (?:CUDA|XPU)|Found no NVIDIA driver|No (?:CUDA|HIP) GPUs are available"
    r"|0 active drivers|not linked with support for cuda|without ATen_cuda|no (?:CUDA|ROCm)-capable device"
    r"|driver version is insufficient|NVIDIA driver on your system is too old|libcuda\.so\S* cannot"
    r"|invalid device ordinal|No working C\+\+ compiler|Failed to find C compiler"
)
"""What this machine lacks. Another run would fail in the same way, and says nothing of the revision."""
COMPILER_MESSAGE = re.compile(
    r"Assertion .* failed|LLVM ERROR: .*|(?:.*\n)?UNREACHABLE executed|what\(\): .*|Check failed: .*"
    r"|(?<=\d: )error: .*"
)


def judge_program(ended: ProcessResult, test_file: Path | None = None) -> Run:
    """Judges as `git bisect run` does: 0 passes, 125 is "can't tell", and any other status fails."""
    verdict = _verdict(ended, test_file)
    return verdict.model_copy(update={"seconds": ended.seconds, "output": ended.output[-OUTPUT_KEPT:]})


def judge_step(cause: Reply | ProcessResult, case_file: Path | None = None) -> Run:
    """Turns a failed step of the harness into a run."""
    if isinstance(cause, ProcessResult):
        if cause.status == 0 and not cause.exceeded:
            return _failed("exit", "exit 0", "the process ended before it had answered")
        return judge_program(cause, case_file)
    if cause.traceback is None:
        return Run(outcome="unsupported", detail=_clean(cause.unsupported or ""))
    traceback = _clean(cause.traceback)
    raised = last_exception(traceback, case_file) or Raised("Exception", (), traceback[-DETAIL_KEPT:])
    seen = _machine_trouble(traceback) or judge_exception(raised)
    if seen.failure == "assertion" and case_file and _raised_by_case(traceback, case_file):
        # The line says which comparison it was; the message is nothing but lanes and values.
        signature = Raised(raised.type, raised.lines, "").signature
        seen = _failed("assertion", signature, raised.message or " ".join(raised.lines[-1:]))
    elif seen.failure == "assertion":
        seen = seen.model_copy(update={"failure": "exception"})  # The compiler's assertion, not the case's.
    return seen.model_copy(update={"output": traceback[-OUTPUT_KEPT:]})


def judge_setup(cause: Reply | ProcessResult) -> Run:
    return cannot_tell("the environment could not be set up", judge_step(cause))


def unless_disk_is_full(seen: Run, *folders: Path) -> Run:
    """Turns a failure into an error if a disk is full. A compiler doesn't always say that it is."""
    if seen.outcome in ("fail", "unsupported"):
        for folder in folders:
            with suppress(OSError):
                disk = shutil.disk_usage(folder)
                if disk.total and disk.free < LEAST_FREE_BYTES and os.access(folder, os.W_OK):
                    return Run(outcome="error", detail=f"No space left on device: {folder}")
    return seen


def cannot_tell(what: str, seen: Run) -> Run:
    """Turns a failure that came before the test itself into `unsupported`."""
    if seen.outcome != "fail":
        return seen
    failure = "import" if seen.failure == "import" else None
    return Run(outcome="unsupported", failure=failure, detail=f"{what}: {seen.detail}", output=seen.output)


def _verdict(ended: ProcessResult, test_file: Path | None) -> Run:
    if ended.timed_out:
        return _failed("hang", "hang", "it was still running at the time limit")
    if ended.exceeded:
        return Run(outcome="error", detail=f"it was stopped at the limit on {ended.exceeded}")
    if ended.status == 0:
        return Run(outcome="pass")
    if trouble := _machine_trouble(ended.output):
        return trouble
    if killer := _signal(ended.status):
        if killer in FROM_OUTSIDE:
            return Run(outcome="error", detail=f"it was killed from outside, by {killer.name}")
        return _crash(killer, ended.output)
    return _exit(ended, test_file)


def _crash(killer: signal.Signals, output: str) -> Run:
    """Describes a crash. A compiler's own message tells one crash from another, so it is in the signature."""
    messages = [" ".join(message.split()) for message in COMPILER_MESSAGE.findall(output)[-1:]]
    before_the_dump = output.partition("Fatal Python error")[0]
    detail = ": ".join([f"it crashed with {killer.name}", *(messages or complaints(before_the_dump)[-1:])])
    return _failed("crash", " | ".join(["crash", killer.name, *map(blanked, messages)]), detail)


def _exit(ended: ProcessResult, test_file: Path | None) -> Run:
    if ended.status != CANNOT_TELL and (raised := last_exception(ended.output, test_file)):
        if "PassManager::run failed" in raised.message:  # MLIR has printed the reason.
            raised = replace(
                raised, message="\n".join([raised.message, *COMPILER_MESSAGE.findall(ended.output)[:1]])
            )
        return judge_exception(raised)
    lines = complaints(ended.output)
    detail = "\n".join([f"exit status {ended.status}", *lines]).replace("\n", ": ", 1)
    if ended.status == CANNOT_TELL:
        return Run(outcome="unsupported", detail=detail[:DETAIL_KEPT])
    missing = ended.status in NOT_RUNNABLE or any(map(CANNOT_START.search, lines))
    signature = " | ".join([f"exit {ended.status}", *map(blanked, lines)])
    return _failed("import" if missing else "exit", signature, detail)


def judge_exception(raised: Raised) -> Run:
    failure = FAILURES.get(raised.type, "exception")
    if raised.type == "AttributeError" and re.match(r"module '[\w.]+' has no attribute", raised.message):
        failure = "import"
    where = f", at `{raised.lines[-1]}`" if raised.type in UNREADABLE and raised.lines else ""
    return _failed(failure, raised.signature, f"{raised}{where}")


def _failed(failure: Failure, signature: str, detail: str) -> Run:
    if NO_DEVICE.search(detail):
        return Run(outcome="unsupported", detail=f"this machine can't run it: {detail}"[:DETAIL_KEPT])
    return Run(outcome="fail", failure=failure, signature=signature, detail=detail[:DETAIL_KEPT])


def _machine_trouble(output: str) -> Run | None:
    trouble = MACHINE_TROUBLE.search(output)
    return Run(outcome="error", detail=trouble[0]) if trouble else None


def _signal(status: int) -> signal.Signals | None:
    """Gives the signal that killed a process: a negative status, or from a shell 128 plus its number."""
    number = -status if status < 0 else status - SHELL_SIGNAL_BASE
    return signal.Signals(number) if 0 < number <= signal.SIGSYS else None


def _raised_by_case(traceback: str, case_file: Path) -> bool:
    """Whether the case's own file raised it, or a target or a library's comparison on its behalf."""
    innermost = re.findall(r'^  File "([^"\n]+)"', traceback, re.MULTILINE)[-1]
    return innermost == str(case_file) or bool(re.search(r"/_oddlane/|/(torch|numpy)/testing/", innermost))


def _clean(text: str) -> str:
    """Replaces halves of surrogate pairs, which JSON can carry and no database or terminal takes."""
    return text.encode(errors="replace").decode()
