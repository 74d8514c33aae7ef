"""Lane poison for a block of code, as a catalogue case uses it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .gpu import launches as compiled
from .interpreter import launches as interpreted
from .launch import Launch, Trial, handled_by
from .values import POISONS


@dataclass
class Hooked:
    launches: int = 0
    loads: int = 0
    """Masked loads without `other`. In the interpreter, only those that left a lane undefined."""


@contextmanager
def lane_poison(name: str) -> Iterator[Hooked]:
    """Inside, every undefined lane holds the poison of this name.

    It acts on launches, not on compilation, so a compile cache can't defeat it. On a GPU it sees kernels that
    are first loaded inside such a block or after one, and not those of Inductor's static launcher.
    """
    compiled.install()
    interpreted.install()
    hooked = Hooked()

    def run_poisoned(launch: Launch) -> None:
        launch.prepare(memory_limit=math.inf)
        launch.run_guarded(Trial(POISONS[name]))
        hooked.launches += 1
        hooked.loads += launch.unguarded_loads

    with handled_by(run_poisoned):
        yield hooked
