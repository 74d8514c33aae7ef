"""Runs the test with some switches, many runs side by side, and says how each compares with the failure."""

import math
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from oddlane.jobs.bisect.output import OutputChange
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.environments.staging import STAGED
from oddlane.jobs.errors import UnableError
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.execution.prelude import Prelude
from oddlane.jobs.execution.programs import needs_the_machine_alone
from oddlane.jobs.explain.switches import Group, imports_of, workaround
from oddlane.jobs.explain.trace import Trace
from oddlane.jobs.model import CaseTest, Run, Test

MOST_AT_ONCE = 12
LEAST_SECONDS, TIMES_AS_LONG = 60, 10
"""The time limit of a run with a switch, against the failing run's time."""
BACK_END = re.compile(r"backend='\w+'")

Result = Literal["passes", "same", "other"]


@dataclass(frozen=True)
class Trial:
    group: Group = ()
    record: bool = True
    only_imports: bool = False
    """A control: the workaround's imports, without the switch."""


@dataclass(frozen=True)
class Attempt:
    run: Run
    trace: Trace


@dataclass
class Runner:
    executor: Executor
    test: Test
    environment: Environment
    target: str
    folder: Path
    seconds: int = 0
    """A time limit that is tighter than the executor's, or 0."""
    quick_exit: bool = False
    """Recorded runs may skip Python's teardown."""
    made: list[Run] = field(default_factory=list)

    @property
    def at_once(self) -> int:
        alone = not isinstance(self.test, CaseTest) and needs_the_machine_alone(self.test, self.folder)
        return 1 if alone else min(len(os.sched_getaffinity(0)), MOST_AT_ONCE)

    def run_all(self, trials: Sequence[Trial]) -> list[Attempt]:
        """Runs the trials in parallel. One with a machine error, such as a full GPU, is repeated alone."""
        pool = ThreadPoolExecutor(self.at_once)
        with ExitStack() as stack:
            # Not waited for: after Ctrl-C, its threads end only when the launcher is cancelled.
            stack.callback(pool.shutdown, wait=False, cancel_futures=True)
            first = [*pool.map(self._run, trials)]
        attempts = [
            self._run(trial) if attempt.run.outcome == "error" else attempt
            for trial, attempt in zip(trials, first, strict=True)
        ]
        for trial, attempt in zip(trials, attempts, strict=True):
            if attempt.run.outcome == "error" and not trial.group:
                raise UnableError(f"The subject could not be run: {attempt.run.detail}")
        return attempts

    def follow(self, failing: Run) -> None:
        """Saves time in later runs, now that the failure is known."""
        self.quick_exit = failing.failure in ("assertion", "exception")
        if failing.failure != "hang":
            self.seconds = max(LEAST_SECONDS, math.ceil(TIMES_AS_LONG * failing.seconds))

    def _run(self, trial: Trial) -> Attempt:
        code = (imports_of if trial.only_imports else workaround)(trial.group) if trial.group else ""
        after = trial.group[0].compiler if trial.group else ""
        prelude = Prelude(
            f"from {STAGED}.explain import start\n"
            f"start({code!r}, {after!r}, record={trial.record}, seconds={self.seconds})"
        )
        run = self.executor.run(
            self.test,
            self.environment,
            self.target,
            folder=self.folder,
            prelude=prelude,
            quick_exit=self.quick_exit and trial.record,
        )
        self.made.append(run)
        return Attempt(run, Trace.read(prelude.trace))


@dataclass(frozen=True)
class Failure:
    """The failure that is being explained."""

    attempt: Attempt
    output: OutputChange | None = None
    """Where it passes, but prints otherwise than the good release."""

    def compare(self, run: Run) -> Result:
        failing = self.attempt.run
        if run.outcome == "pass" and self.output:
            changes = None if run.printed is None else self.output.changes_in(run.printed)
            return "other" if changes is None else "same" if changes else "passes"
        if run.outcome == "pass":  # A case passes even if some of it could not be tried.
            return "passes" if set(run.untried) <= set(failing.untried) else "other"
        signatures = {BACK_END.sub("", each.signature) for each in (run, failing)}
        return "same" if run.outcome == "fail" and len(signatures) == 1 else "other"

    def compare_switched(self, group: Group, attempt: Attempt) -> Result:
        """Compares a run with switches. It passes only if the compiler worked: a script may catch errors."""
        result, before, now = self.compare(attempt.run), self.attempt.trace, attempt.trace
        step = "graph" if group[0].compiler == "torch" else "llir"
        compiles = now.finished[step] > 0 and now.errors <= before.errors - bool(before.stopped)
        return "other" if result == "passes" and not compiles else result
