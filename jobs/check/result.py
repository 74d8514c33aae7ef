"""What a check found. The JSON of `oddlane check` is a view of this."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, Self, get_args

from pydantic import Field

from oddlane.jobs.data import Data

Kind = Literal[
    "undefined-lane",
    "out-of-bounds-read",
    "out-of-bounds-write",
    "race",
    "uninitialized-read",
    "unwritten-output",
    "index-overflow",
]
KINDS: tuple[Kind, ...] = get_args(Kind)


class WrongElement(Data):
    """How the launch's result changed when suspect lanes were given a poison value."""

    poison: str
    effect: Literal["value", "stray-write", "endless-loop"]
    element: str = ""
    """The first that changed, as `out_ptr[2, 0]`."""
    clean: str = ""
    poisoned: str = ""
    together_with: tuple[int, ...] = ()
    """Lines whose loads must be poisoned too before anything changes."""


class StrayElement(Data):
    """The lowest out-of-bounds access. `offset`, `first` and `last` count elements from the argument."""

    argument: str
    offset: int
    first: int
    last: int
    lanes: int = 0
    """The size of the access's block."""
    bounds: Literal["none", "mask", "boundary_check", "block pointer"] = "none"
    """What the access uses to stay in bounds. "block pointer" is one without a `boundary_check`."""
    wrapped: bool = False
    """The offset would be in bounds, had it not wrapped at 32 bits."""


class Cell(Data):
    """The memory that a finding is about."""

    element: str
    """As `out_ptr[2, 0]`, as `out_ptr + 7` if no view holds it, or just the argument."""
    count: int = 0
    out_of: int = 0
    """For an unwritten output: how many of its elements are unwritten, and how many it has."""


class Race(Data):
    """Two programs whose order matters. The first makes the finding's own access."""

    programs: tuple[tuple[int, ...], tuple[int, ...]]
    other: Literal["load", "store", "atomic"]
    element: str
    """An element whose final value depends on their order."""
    values: tuple[str, str]


class Generated(Data):
    """Where a kernel of Inductor's came from."""

    operations: str
    """As `total (aten.sum)`: the names in the model, and what they call."""
    function: str = ""
    file: str = ""
    line: int = 0


class Related(Data):
    """Another line that takes part in a finding."""

    role: str
    """As "the other access" or "allocated here"."""
    file: str
    line: int
    source: str = ""


class KnownFinding(Data):
    """An entry of a baseline. It holds nothing that changes when lines move."""

    fingerprint: str
    kind: str = ""
    kernel: str = ""
    file: str = ""
    source: str = ""


class Finding(Data):
    kind: Kind
    kernel: str
    file: str
    """Relative to the program's folder if it lies inside it."""
    line: int
    source: str
    grid: tuple[int, ...]
    arguments: dict[str, str]
    """Of the first launch that showed it: a tensor's type and shape, or a number."""
    fingerprint: str = ""
    related: tuple[Related, ...] = ()
    wrong: WrongElement | None = None
    stray: StrayElement | None = None
    cell: Cell | None = None
    race: Race | None = None
    generated: Generated | None = None
    silence: str | None = None
    """The reason in the line's `# oddlane: ignore` comment. Without a reason the comment doesn't count."""
    tests: tuple[str, ...] = ()
    other_kernels: tuple[str, ...] = ()
    """Other kernels that reach the same line through a helper."""

    def as_known(self) -> KnownFinding:
        file = "" if self.generated else self.file  # Inductor's cache is somewhere else on each machine.
        return KnownFinding(
            fingerprint=self.fingerprint, kind=self.kind, kernel=self.kernel, file=file, source=self.source
        )


class Unchecked(Data):
    kernel: str
    reason: str
    launches: int
    tests: tuple[str, ...] = ()


class CheckResult(Data):
    launches: int = 0
    skipped: int = 0
    """Further launches, which repeated one that was checked."""
    findings: tuple[Finding, ...] = ()
    known: tuple[Finding, ...] = ()
    """The findings that the baseline has."""
    silenced: tuple[Finding, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    kinds: tuple[str, ...] = KINDS
    """The kinds of finding that were looked for."""
    not_looked_for: tuple[str, ...] = ()
    """What the target can't see of those kinds."""
    emulated: tuple[str, ...] = ()
    """The parts of a GPU that were emulated: see `repro.emulation.Observer`."""
    base_incomplete: bool = False
    """The run that gave the known findings could have missed some of the new ones."""
    interrupted: bool = False
    program_status: int = 0
    """Its exit status, or minus the signal that killed it."""
    exceeded: str | None = None
    """The limit at which it was killed."""
    output: str = ""
    """The end of what it printed, unless that was shown as it came."""
    problem: str | None = None
    """Why the check can't be trusted: a hook could not be installed, or the control kernel went wrong."""
    environment: dict[str, str] = Field(default_factory=dict)
    seconds: float = 0.0

    @property
    def judged(self) -> int:
        return max(self.launches - sum(entry.launches for entry in self.unchecked), 0)

    @property
    def completed(self) -> bool:
        """Whether the program exited 0, the instrumentation worked, and at least one launch was judged."""
        return self.judged > 0 and self.program_status == 0 and not (self.problem or self.interrupted)

    def since(self, baseline: Sequence[KnownFinding]) -> Self:
        """Moves the findings that the baseline has to `known`. Each entry excuses one finding: a copy of a
        faulty script has the fingerprint of the original, and is new."""
        left = Counter(entry.fingerprint for entry in baseline)
        places = {(entry.fingerprint, entry.file) for entry in baseline}
        known = []
        for finding in sorted(self.findings, key=lambda each: (each.fingerprint, each.file) not in places):
            if left[finding.fingerprint] > 0:
                left[finding.fingerprint] -= 1
                known.append(finding)
        new = tuple(finding for finding in self.findings if finding not in known)
        return self.model_copy(update={"findings": new, "known": (*self.known, *known)})

    def since_run(self, base: "CheckResult") -> Self:
        """Moves the findings that the check of an earlier revision also had to `known`."""
        compared = self.since([finding.as_known() for finding in base.findings])
        unseen = {entry.kernel for entry in base.unchecked}
        doubtful = any(not base.completed or finding.kernel in unseen for finding in compared.findings)
        return compared.model_copy(update={"base_incomplete": doubtful})

    def ignoring(self, code: str, reason: str) -> Self:
        """Silences the findings whose line holds this code, however either is spaced."""
        wanted = "".join(code.split())
        hit = [finding for finding in self.findings if wanted in "".join(finding.source.split())]
        silenced = (*self.silenced, *(finding.model_copy(update={"silence": reason}) for finding in hit))
        rest = tuple(finding for finding in self.findings if finding not in hit)
        return self.model_copy(update={"findings": rest, "silenced": silenced})

    def status(self, strict: bool = False) -> int:
        """The exit status of `oddlane check`."""
        if self.findings:
            return 1
        return 0 if self.completed and not (strict and self.unchecked) else 3
