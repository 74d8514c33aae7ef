"""What `explain` found."""

from typing import Literal

from pydantic import Field

from oddlane.jobs.data import Data

Layer = Literal[
    "eager",
    "dynamo",
    "aot-autograd",
    "inductor",
    "triton-frontend",
    "triton-passes",
    "llvm",
    "ptxas",
    "unknown",
]
SwitchKind = Literal["pass", "lowering", "decomposition", "fusion", "option", "default", "tool"]
Role = Literal["stops-here", "lead", "may-only-expose"]
"""`stops-here`: the compiler crashes or raises in this pass. `may-only-expose`: it stops in another, or this
one prepares the IR for others. None of them proves a cause."""
Basis = Literal[
    "none", "back-ends", "stopped", "switch", "interpreter", "launch", "no-compiler", "elimination"
]
"""How the layer was found."""
NoteKind = Literal["by-output", "good-fails", "budget", "unwatched", "emulated", "not-run", "more-switches"]


class Switch(Data):
    kind: SwitchKind
    name: str
    """The compiler's own. Several, joined by ` + `, where only all of them together make it pass."""
    role: Role
    workaround: str
    """Python that has been run, with nothing else of ours, right after the test's import of the compiler."""
    ir_difference: str = ""
    """From the failing run to the passing one, at the first stage where they differ."""


class Explanation(Data):
    verdict: Literal["switch", "no-switch", "flaky", "passes", "unable"]
    layer: Layer = "unknown"
    basis: Basis = "none"
    stopped_in: str = ""
    """The pass or stage in which the compiler crashed or raised."""
    failure: str = ""
    """What goes wrong, or why it could not run."""
    switches: tuple[Switch, ...] = ()
    """The most telling first."""
    tried: int = 0
    """How many switches were candidates."""
    runs: int = 0
    target: str | None = None
    environment: dict[str, str] = Field(default_factory=dict)
    notes: tuple[NoteKind, ...] = ()

    @property
    def hints(self) -> tuple[str, ...]:
        """Names for ranking a range's commits."""
        names = [name for each in self.switches for name in each.name.split(" + ")]
        if self.layer in ("llvm", "ptxas"):
            return (self.layer, *names)
        stopped = [self.stopped_in] * (self.layer != "triton-frontend")
        return tuple(dict.fromkeys(filter(None, [*stopped, *names])))
