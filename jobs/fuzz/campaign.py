"""Hands out tasks until a count of programs or a time is reached, and keeps what they find."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

from oddlane.jobs.errors import UnableError, UsageError
from oddlane.jobs.fuzz.request import FuzzRequest
from oddlane.jobs.fuzz.result import Finding, FuzzReport, Tally
from oddlane.jobs.fuzz.workers import Workers
from oddlane.jobs.sandbox.process import CancelledError
from oddlane.jobs.spelling import did_you_mean
from oddlane.repro.fuzz import events
from oddlane.repro.fuzz.task import PROGRAMS_PER_TASK, Task

SHARES = {"inductor": 5, "check": 5, "cuda": 3}
"""Of the time, where any other target gets one. A program for Inductor costs the most."""
MOST_ERRORS = 10
GRACE_SECONDS = 30
"""After the time is up, for the failures that are being shrunk."""

Observer = Callable[[FuzzReport, Finding | None], None]


class Campaign:
    def __init__(
        self, request: FuzzRequest, versions: dict[str, str], workers: Workers, observe: Observer
    ) -> None:
        self._request = request
        self._versions = versions
        self._workers = workers
        self._observe = observe
        self._tallies = {target: Tally() for target in request.targets}
        self._findings: dict[str, Finding] = {}
        self._lock = threading.Lock()
        self._began = time.monotonic()
        self._handed_out: Counter[str] = Counter()
        self._running: Counter[str] = Counter()
        self._seconds_spent = dict.fromkeys(request.targets, 0.0)

    def run(self) -> FuzzReport:
        """Ctrl-C ends it early, with what was found."""
        request, interrupted = self._request, False
        self._observe(self._report(), None)
        with ThreadPoolExecutor(request.jobs) as pool:
            threads = [pool.submit(self._take_tasks) for _ in range(request.jobs)]
            try:
                wait(threads, request.seconds and request.seconds + GRACE_SECONDS, "FIRST_EXCEPTION")
            except KeyboardInterrupt:
                interrupted = True
            finally:
                self._workers.stop()
        self._workers.close()
        for thread in threads:
            if (error := thread.exception()) and not isinstance(error, CancelledError):
                raise error
        return self._report(interrupted)

    def _report(self, interrupted: bool = False) -> FuzzReport:
        return FuzzReport(
            seed=self._request.seed,
            versions=self._versions,
            tallies=self._tallies,
            findings=tuple(finding for _, finding in sorted(self._findings.items())),
            seconds=time.monotonic() - self._began,
            interrupted=interrupted,
        )

    def _take_tasks(self) -> None:
        while taken := self._next_task():
            target, task = taken
            began = time.monotonic()
            try:
                for event in self._workers.carry_out(target, task):
                    with self._lock:
                        finding = self._note(target, event)
                        self._observe(self._report(), finding)
            except UnableError as error:
                self._tallies[target].unable = str(error)
            with self._lock:
                self._running[target] -= 1
                self._seconds_spent[target] += time.monotonic() - began

    def _next_task(self) -> tuple[str, Task] | None:
        request = self._request
        with self._lock:
            if request.seconds and time.monotonic() - self._began > request.seconds:
                return None
            targets = [
                each for each in request.targets if not self._tallies[each].unable and self._next_size(each)
            ]
            if not targets:
                return None
            # By tasks under way first, so that each target keeps its warm workers busy.
            target = min(
                targets,
                key=lambda each: (
                    self._running[each] / SHARES.get(each, 1),
                    self._seconds_spent[each] / SHARES.get(each, 1),
                ),
            )
            start = self._handed_out[target]
            self._handed_out[target] += self._next_size(target)
            self._running[target] += 1
            causes = [
                *(each.cause for each in self._findings.values()),
                *(() if request.rewrite_known else request.known),
            ]
            known = tuple(dict.fromkeys(each for each in causes if each.target == target))
            # What is known depends on timing, so a run by count does not steer: it must be repeatable.
            tried = () if request.programs else tuple(self._tallies[target].tried)
            return target, Task(request.seed, start, self._handed_out[target], known, tried, request.only)

    def _next_size(self, target: str) -> int:
        request = self._request
        if request.programs is None:
            return PROGRAMS_PER_TASK
        share = len(range(request.targets.index(target), request.programs, len(request.targets)))
        return min(PROGRAMS_PER_TASK, share - self._handed_out[target])

    def _note(self, target: str, event: events.Event) -> Finding | None:
        """Gives a finding that is new to this run."""
        tally = self._tallies[target]
        match event:
            case events.Ready():
                tally.operations = self._chosen(target, event.operations)
            case events.Ran():
                tally.programs += event.programs
                tally.discarded += event.discarded
                tally.avoided += event.avoided
                tally.unexamined += event.failed
                tally.tried.update(event.tried)
            case events.Slipped():
                tally.errors = [*tally.errors, event.traceback][:MOST_ERRORS]
            case events.Failed(confirmed=False):
                tally.unexamined -= 1
                tally.unconfirmed.append(f"{event.cause.id}: {event.summary}")
            case events.Failed():
                tally.unexamined -= 1
                return self._add(target, event)
        return None

    def _chosen(self, target: str, operations: list[str]) -> list[str]:
        for name in self._request.only:
            if name not in operations:
                raise UsageError(
                    f"The target {target} has no operation {name!r}.{did_you_mean(name, operations)}"
                )
        return list(self._request.only or operations)

    def _add(self, target: str, event: events.Failed) -> Finding | None:
        cause, hits = event.cause, 1
        for earlier in list(self._findings.values()):
            if earlier.cause.covers(cause):
                self._findings[earlier.cause.id] = earlier.model_copy(update={"hits": earlier.hits + 1})
                return None
        for earlier in list(self._findings.values()):
            if cause.covers(earlier.cause):  # That one could not be shrunk as far.
                hits += self._findings.pop(earlier.cause.id).hits
        known = any(old.covers(cause) for old in self._request.known)
        try:
            self._findings[cause.id] = Finding(
                cause=cause, target=target, summary=event.summary, script=event.script, known=known, hits=hits
            )
        except ValueError:
            raise UnableError(f"its worker named a finding {cause.id[:100]!r}") from None
        return self._findings[cause.id]
