"""One launch of one kernel, caught before it runs, and whoever is to be handed it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch

from .memory import Buffer, Memory
from .sites import Site
from .values import ZERO, Poison


@dataclass(frozen=True)
class Trial:
    """How a guarded run fills undefined lanes: these sites with the poison, all others with zero."""

    poison: Poison = ZERO
    sites: frozenset[Site] | None = None
    """None means every site."""

    def at(self, site: Site) -> Poison:
        return self.poison if self.sites is None or site in self.sites else ZERO


@dataclass(frozen=True)
class Stray:
    address: int
    """The lowest that was out of bounds."""
    origins: tuple[Buffer, ...]
    """The arguments that the pointer may have come from. None at all if it was made from an integer."""


@dataclass
class Outcome:
    strays: dict[Site, Stray] = field(default_factory=dict)
    undefined: dict[Site, torch.dtype] = field(default_factory=dict)
    """Loads that left lanes undefined which may matter, and the lanes' type."""
    compared: list[float] = field(default_factory=list)
    """Numbers that such lanes may have been tested against for equality."""
    endless: bool = False
    """A replay was cut short, having run far longer than the first run."""
    failed: bool = False
    """A replay raised an error."""

    def note_stray(self, site: Site, stray: Stray) -> None:
        if site not in self.strays or stray.address < self.strays[site].address:
            self.strays[site] = stray


def most_rounds(in_first_run: int) -> int:
    """How long a replay may go on before it counts as endless."""
    return 20 * in_first_run + 10_000


class Launch:
    repeatable = True
    """Two guarded runs from the same memory write the same bits as each other, and as a plain run."""
    has_atomics = False
    unguarded_loads = 0
    """Masked loads without `other` that were hooked, whether or not their lanes can matter."""
    compilation = ""
    """Tells apart the compiled forms of one kernel."""
    device = torch.device("cpu")
    memory: Memory

    def __init__(self, kernel: str, arguments: Sequence[tuple[str, Any]], grid: tuple[int, ...] = ()) -> None:
        self.kernel = kernel
        self.arguments = arguments
        self.grid = grid

    def prepare(self, memory_limit: float) -> None:
        """Comes before any guarded run. May raise CannotJudgeError."""
        self.memory = Memory(self.arguments, memory_limit)

    def work_on_copies(self) -> None:
        """From now on guarded runs leave the program's memory alone, if they can be made to."""

    def run_guarded(self, trial: Trial) -> Outcome:
        """The first run speaks for the program, with its prints and assertions. Replays are mute."""
        raise NotImplementedError

    def run_plain(self) -> None:
        raise NotImplementedError

    def wait(self) -> None:
        """For the whole device: the launch's stream need not be the one on which torch copies."""

    def jit(self, function: Callable[..., None]) -> Any:
        """A kernel that runs in the same way as this launch's."""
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
    # The probes' own tensor operations are no business of the program's modes: a FLOP counter, say.
    with one_at_a_time, torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
        handlers[-1](launch)
