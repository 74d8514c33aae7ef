"""One launch of one kernel, caught before it runs, and the handlers that receive it."""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import torch

from .marks import Marks
from .memory import Buffer, Memory
from .overflow import INT32_MAX, Offset
from .sites import Site
from .values import ZERO, Poison

Program = tuple[int, ...]

Cause = Literal["undefined", "unwritten", "outside", "unfenced"]
"""Why a load's lanes can't be relied on: a mask left them undefined, nothing had written their cells, they
lie outside every view that the kernel was given, or another lane stored them with no barrier since."""
KIND_OF: dict[Cause, str] = {
    "undefined": "undefined-lane",
    "unwritten": "uninitialized-read",
    "outside": "out-of-bounds-read",
    "unfenced": "race",
}


@dataclass(frozen=True)
class Trial:
    """How one guarded run differs from the program's own."""

    poison: Poison = ZERO
    sites: frozenset[Site] | None = None
    """The loads that get the poison. None means all."""
    cause: Cause = "undefined"
    programs: tuple[Program, ...] = ()
    """If any are given, only they run, one after the other."""

    def at(self, site: Site, cause: Cause) -> Poison | None:
        return self.poison if cause == self.cause and (self.sites is None or site in self.sites) else None


@dataclass(frozen=True)
class Stray:
    address: int
    """The lowest that was out of bounds."""
    origins: tuple[Buffer, ...]
    """The arguments that the pointer may have come from. None at all if it was made from an integer."""
    lanes: int
    """In the access's block."""


@dataclass(frozen=True)
class Suspect:
    """Lanes of one access that can't be relied on. Whether they matter is still to be seen."""

    dtype: torch.dtype
    buffer: Buffer | None = None
    cell: int = 0
    """One that they read, counted from the start of the storage."""
    store: Site | None = None
    """The one that lacks a barrier."""


@dataclass(frozen=True)
class Conflict:
    """Two programs touched one cell, and the first access writes it."""

    buffer: Buffer
    cell: int
    sites: tuple[Site, Site]
    programs: tuple[Program, Program]

    @classmethod
    def of(cls, buffer: Buffer, cell: int, *accesses: tuple[Site, Program]) -> "Conflict":
        order = {"store": 0, "atomic": 1, "load": 2}
        first, second = sorted(accesses, key=lambda access: (order[access[0].operation], access))
        return cls(buffer, cell, (first[0], second[0]), (first[1], second[1]))


@dataclass
class Outcome:
    strays: dict[Site, Stray] = field(default_factory=dict)
    suspects: dict[Cause, dict[Site, Suspect]] = field(default_factory=lambda: defaultdict(dict))
    conflicts: list[Conflict] = field(default_factory=list)
    offsets: set[Offset] = field(default_factory=set)
    """Only where overflow is looked for, or may have happened."""
    compared: list[float] = field(default_factory=list)
    """Numbers that suspect lanes may have been tested against for equality."""
    endless: bool = False
    """A replay was cut short, having run far longer than the first run."""
    failed: bool = False
    """A replay raised an error."""

    @property
    def depends_on_values(self) -> bool:
        """Whether the same accesses could be judged differently with other data."""
        return bool(self.conflicts) or any(self.suspects.values())

    def note_stray(self, site: Site, stray: Stray) -> None:
        if site not in self.strays or stray.address < self.strays[site].address:
            self.strays[site] = stray


class Output(NamedTuple):
    name: str
    tensor: torch.Tensor
    store: Site


def most_rounds(in_first_run: int) -> int:
    """How long a replay may go on before it counts as endless."""
    return 20 * in_first_run + 10_000


class Launch:
    confirmations = 1
    """A cell must stay the same in this many clean replays, and change in as many poisoned ones."""
    has_atomics = False
    unguarded_loads = 0
    """Masked loads without `other` that were hooked, whether or not their lanes can matter."""
    device = torch.device("cpu")
    kernel: str
    arguments: Sequence[tuple[str, Any]]
    grid: tuple[int, ...] = ()

    def prepare(self, memory_limit: float, checks: Collection[str] = ()) -> None:
        """Prepares for guarded runs. `checks` are causes and kinds. May raise CannotJudgeError."""
        self.memory = Memory(self.arguments, memory_limit)
        self.checks = checks
        self.not_looked_for: set[str] = set()
        self.marks = Marks(self.memory, checks, self.not_looked_for)

    @property
    def follows_offsets(self) -> bool:
        return "index-overflow" in self.checks or any(each.cells > INT32_MAX for each in self.memory.buffers)

    def key_before(self) -> Hashable | None:
        """Returns a key of all that decides its accesses, where that is known without running it."""
        return None

    def key_after(self) -> Hashable | None:
        """Returns a key of its first run's accesses, where that run is the program's own."""
        return None

    def outputs(self) -> list[Output]:
        """Lists the arguments that it stores to. Call it after `key_before` or `key_after`."""
        raise NotImplementedError

    def forget_outputs(self) -> None:
        """Notes that its outputs have been written in full. Call it after `key_before`."""

    def run_guarded(self, trial: Trial) -> Outcome:
        """Runs it with guards, on the stand-ins if there are any. Only the first run prints and asserts."""
        raise NotImplementedError

    def run_first(self) -> Outcome:
        return self.run_guarded(Trial())

    def replay(self, trial: Trial) -> Outcome:
        """Runs it again on a copy of the memory as it was before the launch."""
        self.memory.rewind()
        return self.run_guarded(trial)

    def finish(self, guarded: bool) -> None:
        """Gives the program its results, if the first run did not."""

    def run_plain(self) -> None:
        raise NotImplementedError

    def jit(self, function: Callable[..., None]) -> Any:
        """Makes a function into a kernel that runs in the same way as this launch's."""
        raise NotImplementedError


Handler = Callable[[Launch], None]

handlers: list[Handler] = []
"""The last one gets each launch, and must run it one way or another."""
one_at_a_time = threading.RLock()


@contextmanager
def handled_by(handler: Handler) -> Iterator[None]:
    handlers.append(handler)
    try:
        yield
    finally:
        handlers.remove(handler)


def hand_over(launch: Launch) -> None:
    # The program's modes, such as a FLOP counter, must not see the check's own tensor operations.
    with one_at_a_time, torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
        handlers[-1](launch)
