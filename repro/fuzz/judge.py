"""Gives each program an outcome, so that a crash or a hang costs only the program that caused it."""

from collections.abc import Sequence
from typing import Any

from .child import Child, DiedError, RaisedError
from .fuzzer import Failure, Fuzzer, Outcome, last_words

REFERENCE_SECONDS = 20
COMPILE_SECONDS = 60
SECONDS_PER_PROGRAM = 5


class Judge:
    def __init__(self, fuzzer: Fuzzer[Any], child: Child) -> None:
        self.fuzzer = fuzzer
        self.child = child

    def vet(self, program: Any) -> Any:
        """None if it has no defined result. That includes a reference that crashes."""
        try:
            return None if program is None else self.child.call(REFERENCE_SECONDS, "vet", program)
        except (DiedError, RaisedError):
            return None

    def outcomes(self, programs: Sequence[Any]) -> list[Outcome]:
        found: dict[int, Outcome] = {}
        for batch in self.fuzzer.batches(programs):
            found.update(zip(batch, self._run([programs[place] for place in batch]), strict=True))
        return [found[place] for place in range(len(programs))]

    def _run(self, programs: Sequence[Any]) -> list[Outcome]:
        try:
            seconds = COMPILE_SECONDS + SECONDS_PER_PROGRAM * len(programs)
            return list(self.child.call(seconds, "run", programs))
        except DiedError as death:
            if len(programs) == 1:
                return [_failure(death)]
        except RaisedError:
            if len(programs) == 1:
                return ["discarded"]
        half = len(programs) // 2
        return self._run(programs[:half]) + self._run(programs[half:])


def _failure(death: DiedError) -> Outcome:
    if death.how == "hang":
        return Failure("hang", "hang", f"no result after {COMPILE_SECONDS} s")
    if death.how == "SIGKILL":  # From outside, or for want of memory.
        return "discarded"
    return last_words(death.output) or Failure("crash", death.how, f"the process dies of {death.how}")
