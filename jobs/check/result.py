"""What a check found. The JSON of `oddlane check` is a view of this."""

from typing import Literal, Self

from pydantic import Field

from jobs.data import Data

Kind = Literal["undefined-lane", "out-of-bounds-read", "out-of-bounds-write"]


class WrongElement(Data):
    """What a poison did to the launch."""

    poison: str
    effect: Literal["value", "stray-write", "endless-loop"]
    element: str = ""
    """The first that changed, as `out_ptr[2, 0]`."""
    clean: str = ""
    poisoned: str = ""
    together_with: tuple[int, ...] = ()
    """Lines whose loads must be poisoned too before anything changes."""


class StrayElement(Data):
    """The lowest access that was out of bounds. All three numbers count elements from the argument."""

    argument: str
    offset: int
    first: int
    last: int


class Generated(Data):
    """Where a kernel of Inductor's came from."""

    operations: str
    """As `total (aten.sum)`: the names in the model, and what they call."""
    function: str = ""
    file: str = ""
    line: int = 0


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
    wrong: WrongElement | None = None
    stray: StrayElement | None = None
    generated: Generated | None = None
    silence: str | None = None
    """The reason in the line's `# oddlane: ignore` comment. Without a reason the comment doesn't count."""
    tests: tuple[str, ...] = ()
    other_kernels: tuple[str, ...] = ()
    """Those that share the line, through a helper."""


class Unchecked(Data):
    kernel: str
    reason: str
    launches: int
    tests: tuple[str, ...] = ()


class CheckResult(Data):
    launches: int = 0
    findings: tuple[Finding, ...] = ()
    silenced: tuple[Finding, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    program_status: int = 0
    """Its exit status, or minus the signal that killed it."""
    exceeded: str | None = None
    """The limit at which it was killed."""
    output: str = ""
    """The end of what it printed, unless that was shown as it came."""
    problem: str | None = None
    """Why the probes can't be trusted here: a hook didn't take, or the control kernel went wrong."""
    environment: dict[str, str] = Field(default_factory=dict)
    seconds: float = 0.0

    @property
    def completed(self) -> bool:
        """The program ran to a good end, and launched kernels under working probes."""
        return self.launches > 0 and self.program_status == 0 and self.problem is None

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
