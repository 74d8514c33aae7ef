"""Carries out tasks for one target: `python -m ...worker TARGET FOLDER`.

Each line of input is a `Task` in JSON, and each line of output is one of `events`.
"""

import dataclasses
import json
import os
import resource
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..harness.machine import SAFE_CHECK
from .child import Child, DiedError, RaisedError
from .events import Done, Event, Ran, Ready, Slipped, Unable
from .fuzzer import Failure, Fuzzer
from .judge import COMPILE_SECONDS, Judge
from .task import Cause, Task
from .triage import Triage

RETRY_KNOWN_EVERY = 5
"""One in so many programs that hold a known cause is run all the same: an operation can have two faults."""


def fuzzer_for(target: str) -> Fuzzer[Any]:
    if target == "inductor":
        from .graphs import Graphs

        return Graphs()
    if target == "check":
        from .graphs.checked import CheckedGraphs

        return CheckedGraphs()
    from .kernels import Kernels

    return Kernels(target)


class Worker:
    def __init__(self, target: str, folder: Path) -> None:
        os.environ[SAFE_CHECK] = "1"  # So that an import which asks for a GPU does not spoil the forks.
        self.fuzzer = fuzzer_for(target)
        self.fuzzer.warm()
        # Importing OpInfo starts the GPU and changes torch's settings, so programs are made apart.
        self.generator = Child(self.fuzzer, folder / "generator")
        self.judge = Judge(self.fuzzer, Child(self.fuzzer, folder / "runner"))
        self._triage = Triage(target, self.judge, folder)

    def start(self) -> Event:
        operations = self.generator.call(5 * COMPILE_SECONDS, "operations")
        control = self.judge.vet(self.fuzzer.control())
        outcome = self.judge.outcomes([control])[0] if control else "discarded"
        if outcome == "passed":
            return Ready(operations)
        reason = outcome.summary if isinstance(outcome, Failure) else "it is refused"
        reason = "".join(self.judge.child.errors).strip().rpartition("\n")[2] or reason
        return Unable(f"a plain addition does not work: {reason}")

    def generate(self, task: Task, number: int) -> Any:
        try:
            return self.generator.call(COMPILE_SECONDS, "generate", task.seed, number, task.only)
        except (DiedError, RaisedError):
            return None

    def carry_out(self, task: Task) -> Iterator[Event]:
        known, tried = list(task.known), set(task.tried)
        made = {
            number: self.judge.vet(self.generate(task, number)) for number in range(task.start, task.stop)
        }
        valid = {number: program for number, program in made.items() if program}
        programs = [
            program
            for number, program in valid.items()
            if number % RETRY_KNOWN_EVERY == 0
            or not (tried.issuperset(self.fuzzer.coverage(program)) and self._holds_any(program, known))
        ]
        outcomes = list(zip(programs, self.judge.outcomes(programs), strict=True))
        failures = [(program, outcome) for program, outcome in outcomes if isinstance(outcome, Failure)]
        judged = [program for program, outcome in outcomes if outcome != "discarded"]
        yield Ran(
            programs=len(made),
            discarded=len(made) - len(valid) + len(programs) - len(judged),
            avoided=len(valid) - len(programs),
            failed=len(failures),
            tried=sorted({feature for program in judged for feature in self.fuzzer.coverage(program)}),
        )
        for program, failure in failures:
            failed = self._triage.follow_up(program, failure, known)
            known += [failed.cause] * (failed.confirmed and failed.cause not in known)
            yield failed
        for child in (self.generator, self.judge.child):
            while child.errors:
                yield Slipped(child.errors.pop())
            child.retire_if_grown()
        yield Done()

    def _holds_any(self, program: Any, known: list[Cause]) -> bool:
        features = set(self.fuzzer.features(program))
        return any(cause.features and features.issuperset(cause.features) for cause in known)


def read_task(line: str) -> Task:
    fields = json.loads(line)
    known = tuple(Cause(each["id"], each["signature"], tuple(each["features"])) for each in fields["known"])
    return Task(**fields | {"known": known, "tried": tuple(fields["tried"]), "only": tuple(fields["only"])})


def main(target: str, folder: str) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    events = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Whatever a library prints is no event.

    def say(event: Event) -> None:
        print(json.dumps(dataclasses.asdict(event)), file=events)

    try:
        worker = Worker(target, Path(folder))
        say(worker.start())
    except (RaisedError, DiedError, ImportError) as error:
        say(Unable(str(error).strip().splitlines()[-1]))
        return
    for line in sys.stdin:
        for event in worker.carry_out(read_task(line)):
            say(event)


if __name__ == "__main__":
    main(*sys.argv[1:])
