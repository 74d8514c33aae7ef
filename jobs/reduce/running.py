"""Runs the text of a candidate, in warm forks, and says how it failed."""

import base64
import functools
import math
import os
import re
import time
import zlib
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import TypeAdapter, ValidationError

from oddlane.jobs.environments.staging import STAGED
from oddlane.jobs.errors import UnableError
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.execution.prelude import Prelude
from oddlane.jobs.execution.programs import needs_the_machine_alone
from oddlane.jobs.model import PytestTest, Run, ScriptTest, Variant

Answer = TypeVar("Answer")
INNERMOST_FILE = re.compile(r'(?s:.*)^  File "([^"\n]+)"', re.MULTILINE)
COMPILERS_FILE = re.compile(
    r"/(?:triton/(?:compiler|language|runtime|backends|experimental)"
    r"|torch/(?:_dynamo|_inductor|_functorch|_subclasses|fx|export))/(?!test)"
)
KERNELS_ASSERTION = re.compile(r"InterpreterError.*AssertionError|device-side assert")
"""Triton reports it, but it may be the script's own check on values."""
FEWEST_CORES_TO_RUN_AHEAD, MOST_AT_ONCE = 3, 16


class OutOfTimeError(Exception):
    pass


@dataclass(frozen=True)
class Side:
    """Where and how a candidate is run."""

    variant: Variant
    target: str | None
    options: dict[str, Any] = field(default_factory=dict)
    """For `repro.reduce.trial.start`."""
    longest: float = math.inf
    """Seconds for one run."""


@dataclass(frozen=True)
class Failure:
    """A run's signature, with the script's own lines set apart, since a reduction rewrites those."""

    kind: str
    """The exception's type and its blanked message, or the crash, or the exit status."""
    lines: tuple[str, ...]
    in_compiler: bool
    """The compiler raised it or crashed. Otherwise it is a check on values, which is easy to make fail."""

    @classmethod
    def of(cls, run: Run, script: str) -> Self:
        own = sorted({line.strip() for line in script.splitlines()} - {""}, key=len, reverse=True)
        first, _, rest = run.signature.partition(" | ")
        lines = []
        while line := next((each for each in own if rest.startswith(f"{each} | ")), None):
            lines.append(line)
            rest = rest.removeprefix(f"{line} | ")
        innermost = INNERMOST_FILE.match(run.output)
        raised_there = bool(lines and innermost and COMPILERS_FILE.search(innermost[1]))
        raised_there &= not KERNELS_ASSERTION.search(run.detail)
        return cls(f"{first} | {rest}", tuple(lines), raised_there or run.failure == "crash")


class Runner:
    """Makes each distinct run once, and none after the deadline. It is for one thread's use.

    With cores to spare, `start` makes runs ahead of need. Some of those are wasted, so two cores make none.
    """

    def __init__(self, executor: Executor, test: ScriptTest, folder: Path, seconds: float) -> None:
        self.deadline = time.monotonic() + seconds
        self.longest = seconds
        """For one run. An edit may well make a loop endless."""
        self.quick_exit = True
        self.runs = 0
        self._executor, self._test, self._folder = executor, test, folder
        self._provide = functools.cache(executor.provider.provide)
        self._at_once = usable_cores()
        self._pool = ThreadPoolExecutor(self._at_once)
        self._ahead: dict[object, Future[tuple[Run, bytes]]] = {}
        self._awaited: set[Future[tuple[Run, bytes]]] = set()
        self._seen: dict[object, tuple[Run, bytes]] = {}

    def close(self) -> None:
        # Not waited for: after Ctrl-C, its threads end only when the launcher is cancelled.
        self._pool.shutdown(wait=False, cancel_futures=True)

    def run(self, script: str, side: Side) -> Run:
        return self._once(script, side)[0]

    def ask(self, script: str, side: Side, shape: type[Answer]) -> Answer | None:
        """Gives what the run passed to `repro.reduce.trial.answer`, if it has that shape."""
        with suppress(ValidationError):
            return TypeAdapter(shape).validate_json(self._once(script, side)[1])
        return None

    def run_alone(self, script: str, side: Side) -> Run:
        """Makes the run anew, with no other beside it."""
        wait(self._under_way())
        return self._make(script, side)[0]

    def run_pytest(self, node: str, side: Side) -> tuple[Run, bytes]:
        """Runs tests up to the first failure, which `repro.reduce.pytest_plugin` describes."""
        plugin = f"from {STAGED}.reduce import pytest_plugin\npytest_plugin.start({self._seconds(side)})"
        return self._execute(PytestTest(node=node), side, Prelude(plugin))

    def can_run_ahead(self, script: str) -> bool:
        return self._at_once >= FEWEST_CORES_TO_RUN_AHEAD and not needs_the_machine_alone(
            self._test.model_copy(update={"source": script}), self._folder
        )

    def has_an_idle_core(self) -> bool:
        return len(self._under_way()) < self._at_once

    def start(self, script: str, side: Side) -> None:
        """Starts a run that may be needed, if a core is idle."""
        key = self._key(script, side)
        is_new = key not in self._seen and key not in self._ahead
        if is_new and self.can_run_ahead(script) and self.has_an_idle_core():
            self._provide(side.variant, side.target)
            self._ahead[key] = self._pool.submit(self._make, script, side)
            self._awaited.add(self._ahead[key])

    def has_ended(self, script: str, side: Side) -> bool:
        key = self._key(script, side)
        return key in self._seen or (key in self._ahead and self._ahead[key].done())

    def wait_for_one(self) -> None:
        """Returns once a run has ended since the last call."""
        self._awaited = wait(self._awaited, return_when=FIRST_COMPLETED).not_done
        self.check_time()

    def check_time(self) -> None:
        if time.monotonic() >= self.deadline:
            raise OutOfTimeError

    def _key(self, script: str, side: Side) -> object:
        return script, repr(side), self.quick_exit

    def _under_way(self) -> list[Future[tuple[Run, bytes]]]:
        return [each for each in self._awaited if not each.done()]

    def _once(self, script: str, side: Side) -> tuple[Run, bytes]:
        if (key := self._key(script, side)) not in self._seen:
            made = self._ahead[key].result() if key in self._ahead else None
            if made and made[0].outcome == "error":  # The runs beside it may have filled the memory.
                self._at_once, made = max(1, self._at_once // 2), None
                wait(self._under_way())
            elif not (made or self.can_run_ahead(script)):
                wait(self._under_way())
            self._seen[key] = made or self._make(script, side)
        return self._seen[key]

    def _seconds(self, side: Side) -> float:
        self.check_time()
        return max(0.01, min(self.longest, side.longest, self.deadline - time.monotonic()))

    def _make(self, script: str, side: Side) -> tuple[Run, bytes]:
        packed = base64.b64encode(zlib.compress(script.encode())).decode()
        start = f"trial.start('{packed}', {self._seconds(side)}, **{side.options})"
        run, said = self._execute(self._test, side, Prelude(f"from {STAGED}.reduce import trial\n{start}"))
        if run.outcome in ("pass", "fail") and not said and not was_cut_short(run):
            raise UnableError(f"A candidate could not be put in the subject's place. {run.detail}".strip())
        return run, said

    def _execute(self, test: ScriptTest | PytestTest, side: Side, prelude: Prelude) -> tuple[Run, bytes]:
        environment = self._provide(side.variant, side.target)
        run = self._executor.run(
            test, environment, side.target, folder=self._folder, prelude=prelude, quick_exit=self.quick_exit
        )
        self.runs += 1
        if was_cut_short(run):
            self.check_time()
        return run, prelude.trace


def usable_cores() -> int:
    return min(len(os.sched_getaffinity(0)), MOST_AT_ONCE)


def was_cut_short(run: Run) -> bool:
    return run.outcome == "error" or "SIGALRM" in run.signature
