"""The unit of work, as plain data. oddlane's own process imports this too."""

from dataclasses import dataclass

TARGETS = ("inductor", "cuda", "interpreter", "ptx", "amdgcn", "check")
"""`check` has the programs of `inductor`, with their Triton kernels under `oddlane check`."""
PROGRAMS_PER_TASK = 24
ODD_INPUTS = ("nan", "inf", "tail")
"""What each of torch's operations is to be tried with."""


@dataclass(frozen=True)
class Cause:
    """What a shrunk program still needs in order to fail."""

    id: str
    signature: str
    """How it fails, without what varies between programs."""
    features: tuple[str, ...]
    """Operations and kinds of input. Empty for a compiler's error, which its signature alone names."""

    @property
    def target(self) -> str:
        return self.id.partition("/")[0]

    def explains(self, signature: str, features: frozenset[str]) -> bool:
        return signature == self.signature and features.issuperset(self.features)

    def covers(self, other: "Cause") -> bool:
        alike = self.target == other.target and self.explains(other.signature, frozenset(other.features))
        return alike or self.id == other.id


@dataclass(frozen=True)
class Task:
    seed: int
    start: int
    stop: int
    known: tuple[Cause, ...] = ()
    """A failure that one of these explains is counted, and not shrunk again."""
    tried: tuple[str, ...] = ()
    """What the run has covered. A program that adds nothing and holds a known cause is seldom run."""
    only: tuple[str, ...] = ()
    """Build the programs around these operations. Empty means all."""
