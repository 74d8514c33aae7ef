"""Runs the text of a candidate, in warm forks, and says how it failed."""

import base64
import functools
import re
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import TypeAdapter, ValidationError

from oddlane.jobs.environments.staging import STAGED
from oddlane.jobs.errors import UnableError
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.execution.prelude import Prelude
from oddlane.jobs.model import Probe, Run, ScriptTest, Variant

Answer = TypeVar("Answer")
INNERMOST_FILE = re.compile(r'(?s:.*)^  File "([^"\n]+)"', re.MULTILINE)
COMPILERS_FILE = re.compile(r"/triton/|/torch/(?:_dynamo|_inductor|_functorch|_subclasses|fx|export)/")


class OutOfTimeError(Exception):
    pass


@dataclass(frozen=True)
class Side:
    """Where and how a candidate is run."""

    variant: Variant
    target: str | None
    options: dict[str, Any] = field(default_factory=dict)
    """For `repro.reduce.trial.start`."""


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
        return cls(f"{first} | {rest}", tuple(lines), raised_there or run.failure == "crash")


class Runner:
    """Makes each distinct run once, and none after the deadline. Thread-safe."""

    def __init__(self, executor: Executor, test: ScriptTest, folder: Path, seconds: float) -> None:
        self.deadline = time.monotonic() + seconds
        self.longest = seconds
        """For one run. An edit may well make a loop endless."""
        self.quick_exit = True
        self.runs = 0
        self._executor, self._test, self._folder = executor, test, folder
        self._provide = functools.cache(executor.provider.provide)
        self._seen: dict[tuple[str, str], tuple[Run, bytes]] = {}

    def run(self, script: str, side: Side) -> Run:
        return self._once(script, side)[0]

    def ask(self, script: str, side: Side, shape: type[Answer]) -> Answer | None:
        """Gives what the run passed to `repro.reduce.trial.answer`, if it has that shape."""
        with suppress(ValidationError):
            return TypeAdapter(shape).validate_json(self._once(script, side)[1])
        return None

    def run_anew(self, script: str, side: Side) -> Run:
        return self._make(script, side)[0]

    def can_overlap(self, side: Side) -> bool:
        return self._executor.can_overlap(Probe(variant=side.variant, test=self._test, target=side.target))

    def check_time(self) -> None:
        if time.monotonic() >= self.deadline:
            raise OutOfTimeError

    def _once(self, script: str, side: Side) -> tuple[Run, bytes]:
        if (key := (script, repr(side))) not in self._seen:
            self._seen[key] = self._make(script, side)
        return self._seen[key]

    def _make(self, script: str, side: Side) -> tuple[Run, bytes]:
        self.check_time()
        seconds = max(0.01, min(self.longest, self.deadline - time.monotonic()))
        packed = base64.b64encode(zlib.compress(script.encode())).decode()
        prelude = Prelude(
            f"from {STAGED}.reduce import trial\ntrial.start('{packed}', {seconds}, **{side.options})"
        )
        environment = self._provide(side.variant, side.target)
        run = self._executor.run(
            self._test,
            environment,
            side.target,
            folder=self._folder,
            prelude=prelude,
            quick_exit=self.quick_exit,
        )
        self.runs += 1
        if run.outcome in ("pass", "fail") and not prelude.trace and not was_cut_short(run):
            raise UnableError(f"A candidate could not be put in the subject's place. {run.detail}".strip())
        if was_cut_short(run):
            self.check_time()
        return run, prelude.trace


def was_cut_short(run: Run) -> bool:
    return run.outcome == "error" or "SIGALRM" in run.signature
