"""Hands out tasks until a count of programs or a time is reached, and keeps what they find."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

from oddlane.jobs.errors import UnableError, UsageError
from oddlane.jobs.fuzz.result import Finding, FuzzResult, Tally
from oddlane.jobs.fuzz.workers import Event, Workers
from oddlane.jobs.sandbox.process import CancelledError, Launcher
from oddlane.jobs.spelling import did_you_mean
from oddlane.repro.fuzz.task import PROGRAMS_PER_TASK, Cause, Task

SHARES = {"inductor": 5, "cuda": 3, "interpreter": 1, "ptx": 1, "amdgcn": 1}
"""Of the time. A program for Inductor costs the most."""
MOST_ERRORS = 10
GRACE_SECONDS = 30
"""After the time is up, for the failures that are being shrunk."""


@dataclass(frozen=True)
class Plan:
    targets: Sequence[str]
    seed: int
    programs: int | None
    """Split evenly among the targets. With None, `seconds` ends the run."""
    seconds: float | None
    jobs: int
    out: Path
    baseline: Sequence[Cause] = ()
    only: tuple[str, ...] = ()


class Campaign:
    def __init__(
        self, plan: Plan, workers: Workers, report: Callable[[FuzzResult, Finding | None], None]
    ) -> None:
        self.result = FuzzResult(plan.seed, {target: Tally() for target in plan.targets})
        self._plan = plan
        self._workers = workers
        self._report = report
        self._lock = threading.Lock()
        self._began = time.monotonic()
        self._handed_out: Counter[str] = Counter()
        self._running: Counter[str] = Counter()
        self._seconds_spent = dict.fromkeys(plan.targets, 0.0)

    def run(self, launcher: Launcher) -> FuzzResult:
        """Ctrl-C ends it early, with what was found."""
        plan = self._plan
        with ThreadPoolExecutor(plan.jobs) as pool:
            threads = [pool.submit(self._take_tasks) for _ in range(plan.jobs)]
            try:
                wait(threads, plan.seconds and plan.seconds + GRACE_SECONDS, "FIRST_EXCEPTION")
            except KeyboardInterrupt:
                self.result.interrupted = True
            finally:
                launcher.cancel()
        self._workers.close()
        for thread in threads:
            if (error := thread.exception()) and not isinstance(error, CancelledError):
                raise error
        self.result.seconds = time.monotonic() - self._began
        return self.result

    def _take_tasks(self) -> None:
        while taken := self._next_task():
            target, task = taken
            began = time.monotonic()
            try:
                for event in self._workers.carry_out(target, task):
                    with self._lock:
                        self._report(self.result, self._note(target, event))
            except UnableError as error:
                self.result.tallies[target].unable = str(error)
            with self._lock:
                self._running[target] -= 1
                self._seconds_spent[target] += time.monotonic() - began

    def _next_task(self) -> tuple[str, Task] | None:
        plan = self._plan
        with self._lock:
            if plan.seconds and time.monotonic() - self._began > plan.seconds:
                return None
            targets = [
                each
                for each in plan.targets
                if not self.result.tallies[each].unable and self._next_size(each)
            ]
            if not targets:
                return None
            # By tasks under way first, so that each target keeps its warm workers busy.
            target = min(
                targets,
                key=lambda each: (
                    self._running[each] / SHARES[each],
                    self._seconds_spent[each] / SHARES[each],
                ),
            )
            start = self._handed_out[target]
            self._handed_out[target] += self._next_size(target)
            self._running[target] += 1
            known = tuple(each.cause for each in self.result.findings.values() if each.target == target)
            # What is known depends on timing, so a run by count does not steer: it must be repeatable.
            steer = plan.programs is None
            return target, Task(plan.seed, start, self._handed_out[target], known, steer, plan.only)

    def _next_size(self, target: str) -> int:
        plan = self._plan
        if plan.programs is None:
            return PROGRAMS_PER_TASK
        share = len(range(plan.targets.index(target), plan.programs, len(plan.targets)))
        return min(PROGRAMS_PER_TASK, share - self._handed_out[target])

    def _note(self, target: str, event: Event) -> Finding | None:
        """Gives a finding that is new to this run."""
        tally = self.result.tallies[target]
        if event["event"] == "ready":
            tally.operations = self._chosen(target, event["operations"])
        elif event["event"] == "ran":
            tally.programs += event["programs"]
            tally.discarded += event["discarded"]
            tally.avoided += event["avoided"]
            tally.unexamined += event["failed"]
            tally.tried.update(event["tried"])
        elif event["event"] == "error":
            tally.errors = [*tally.errors, event["traceback"]][:MOST_ERRORS]
        else:
            tally.unexamined -= 1
            if event["event"] == "hit":
                self.result.findings[event["id"]].hits += 1
            elif event["confirmed"]:
                return self._add(target, event)
            else:
                tally.unconfirmed.append(f"{event['cause']['id']}: {event['summary']}")
        return None

    def _chosen(self, target: str, operations: list[str]) -> list[str]:
        for name in self._plan.only:
            if name not in operations:
                raise UsageError(
                    f"The target {target} has no operation {name!r}.{did_you_mean(name, operations)}"
                )
        return list(self._plan.only or operations)

    def _add(self, target: str, event: Event) -> Finding | None:
        cause = Cause(event["cause"]["id"], event["cause"]["signature"], tuple(event["cause"]["features"]))
        if cause.id in self.result.findings:  # Two workers met it at once.
            self.result.findings[cause.id].hits += 1
            return None
        # In a cases folder, this file gets the finding's id as its name.
        file = self._plan.out / f"{cause.id.replace('-', '_')}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(event["script"], encoding="utf-8")
        known = any(
            old.id == cause.id
            or (old.id.startswith(f"{target}/") and old.explains(cause.signature, frozenset(cause.features)))
            for old in self._plan.baseline
        )
        self.result.findings[cause.id] = Finding(cause, target, event["summary"], file, known)
        return self.result.findings[cause.id]
