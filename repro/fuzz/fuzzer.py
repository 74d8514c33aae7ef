"""What a kind of program must offer to be run, shrunk and written out."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from subprocess import CompletedProcess
from typing import Any, Generic, Literal, TypeVar

Program = TypeVar("Program")
Item = TypeVar("Item")
LAST_WORDS = re.compile(r"Assertion [`'].*' failed|LLVM ERROR: .*|UNREACHABLE executed|(?<=what\(\): ).*")


@dataclass(frozen=True)
class Failure:
    kind: Literal["wrong", "error", "crash", "hang", "unsafe"]
    """`unsafe` is a finding of `oddlane check`."""
    signature: str
    summary: str
    trial: int = 0
    """Which of the program's sets of inputs showed it."""
    detail: Any = None
    """What the fuzzer needs to write the script's assertion."""
    names_cause: bool = False
    """The compiler said what is wrong, so every program with this signature has the same fault."""


Outcome = Failure | Literal["passed", "discarded"]


class SpoiledBatchError(Exception):
    """Some program of a batch failed, and it is not known which."""


class Fuzzer(Generic[Program]):
    """`operations`, `generate`, `vet`, `run` and the shrinkers run in a child, and may crash."""

    spent = False
    """Set when this process is of no more use, as after a device-side assert."""

    def warm(self) -> None:
        """Do once what each child would otherwise do for itself. It must not start a GPU."""

    def operations(self) -> list[str]:
        """The names of all that can be generated."""
        raise NotImplementedError

    def control(self) -> Program:
        """A program that passes wherever the target works at all."""
        raise NotImplementedError

    def generate(self, seed: int, number: int, only: tuple[str, ...]) -> Program | None:
        raise NotImplementedError

    def vet(self, program: Program) -> Program | None:
        """The program with only the trials whose result is defined, or None if there is none."""
        raise NotImplementedError

    def batches(self, programs: Sequence[Program]) -> list[list[int]]:
        """The positions of the programs that can share a compilation."""
        raise NotImplementedError

    def run(self, programs: Sequence[Program]) -> list[Outcome]:
        """Compiles vetted programs together, and runs each trial."""
        raise NotImplementedError

    def shrinkers(self, failure: Failure) -> list[tuple[Callable[[Program], list[Program]], int]]:
        """Functions that give simpler programs, simplest first, and how many to compile at a time."""
        raise NotImplementedError

    def narrowed(self, program: Program, failure: Failure) -> Program:
        """The program with only the trial that failed."""
        raise NotImplementedError

    def features(self, program: Program) -> list[str]:
        """Its operations, then what is unusual about its inputs."""
        raise NotImplementedError

    def coverage(self, program: Program) -> list[str]:
        """Its operations. Each is given again as `NAME KIND` for each kind of odd input that reached it."""
        raise NotImplementedError

    def without(self, program: Program, features: Sequence[str]) -> Program | None:
        """The program with these operations taken out, if what is left is worth a compilation."""
        return None

    def script(self, program: Program, failure: Failure) -> str:
        raise NotImplementedError

    def shows(self, failure: Failure, ended: CompletedProcess[str]) -> bool:
        """Whether a script that ended so has failed in this way."""
        if failure.kind == "wrong":
            return ended.returncode == 1 and "\nAssertionError" in ended.stderr
        if failure.kind == "error":
            return ended.returncode != 0 and all(word in ended.stderr for word in failure.signature.split())
        return failure.kind == "crash" and ended.returncode < 0


def scheduled(operations: Sequence[Item], seed: int, number: int) -> Item:
    """The operation that a sweep's program is built around. Each round has every operation once."""
    return random.Random(seed).sample(list(operations), len(operations))[number % len(operations)]


def without_particulars(message: str) -> str:
    """An error's words, less the numbers, paths and quoted names that vary between programs."""
    message = re.sub(r"(/[\w.+-]+)+/|'[^']*'|‘[^’]*’|<.*>|\(.*\)|\[.*\]|\w*\d\w*", " ", message)  # noqa: RUF001
    return " ".join(re.findall(r"[A-Za-z_]{2,}", message)[:10])


def last_words(output: str) -> Failure | None:
    """What native code said as it gave up."""
    if not (said := LAST_WORDS.search(output)):
        return None
    words = re.sub(r"[()<>\[\]]", " ", said[0].replace("'", " "))
    return Failure("error", without_particulars(words), said[0][:160], names_cause=True)


def docstring(summary: str) -> str:
    return '"""' + summary.replace("..", ".").replace("\\", "/").replace('"', "'") + '"""'
