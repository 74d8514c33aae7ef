"""What is run and what came of it: a variant, a test, a probe and its runs. Any machine can follow these."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from oddlane.jobs.data import Data
from oddlane.jobs.projects import Project
from oddlane.repro.meters import KERNEL_FIGURES


def _is_unset(value: object) -> bool:
    """A field that is left out for this has no part in a digest, so the cache keeps its names."""
    return not value


class Hunk(Data):
    """Old lines of a file and the new ones that replace them: half open, and counted from 0."""

    path: str
    old: tuple[int, int]
    new: tuple[int, int]


class Diff(Data):
    """The change that turns one commit's files into another's. From a commit to its parent, it is an undo."""

    start: str
    end: str
    hunks: tuple[Hunk, ...] = Field(default=(), exclude_if=_is_unset)
    """If there are any, only these are changed."""


class Wheel(Data):
    """A release, or a prebuilt wheel from the nightly feed or from `wheel_url`."""

    kind: Literal["wheel"] = "wheel"
    project: Project
    version: str
    """For a wheel from `wheel_url`, the full id of its commit."""
    nightly: bool = False

    @property
    def revision(self) -> str:
        return self.version

    @property
    def index(self) -> str | None:
        return self.project.nightly_index if self.nightly else self.project.index

    @property
    def url(self) -> str | None:
        template = self.project.wheel_url if re.fullmatch(r"[0-9a-f]{40,64}", self.version) else None
        return template and template.replace("{commit}", self.version)


class Overlay(Data):
    """A commit's Python tree on the native parts of a wheel."""

    kind: Literal["overlay"] = "overlay"
    project: Project
    commit: str
    wheel: Wheel | None
    """None means the package that the base environment has."""
    diffs: tuple[Diff, ...] = ()

    @property
    def revision(self) -> str:
        return self.commit


class Patch(Data):
    """A wheel with the Python part of some diffs applied to it."""

    kind: Literal["patch"] = "patch"
    project: Project
    wheel: Wheel
    diffs: tuple[Diff, ...]

    @property
    def revision(self) -> str:
        return self.wheel.version


BuildKind = Literal["shared", "clean", "none"]
"""`shared` may reuse the native build of another commit, `clean` never does, and `none` is the checkout."""


class Build(Data):
    kind: Literal["build"] = "build"
    project: Project
    commit: str
    trusted: bool = True
    """False for a pull request's code: such a build is never reused as a trusted one."""
    how: BuildKind = "shared"
    diffs: tuple[Diff, ...] = ()

    @property
    def revision(self) -> str:
        return self.commit


Source = Annotated[Wheel | Overlay | Patch | Build, Field(discriminator="kind")]


class Variant(Data):
    sources: tuple[Source, ...] = ()
    """The first is the revision under test. None at all means the base as it is."""
    companions: tuple[str, ...] = ()
    """Requirements to meet, on top of those of the releases in it. A search holds them still with this."""
    python: Path | None = None
    """The user's own environment. None means the active one if it will do, else one that oddlane keeps."""
    kernels: bool = True
    """The test needs torch and Triton."""


class CaseTest(Data):
    kind: Literal["case"] = "case"
    case: str


class ScriptTest(Data):
    kind: Literal["script"] = "script"
    path: Path
    arguments: tuple[str, ...] = ()
    source: str | None = None
    """The text, where the script is on no disk (it came in a comment). `path` is then only its name."""
    figure: str | None = Field(default=None, exclude_if=_is_unset)
    """What `--by` measures."""


class PytestTest(Data):
    kind: Literal["pytest"] = "pytest"
    node: str


class CommandTest(Data):
    kind: Literal["command"] = "command"
    argv: tuple[str, ...]
    figure: str | None = Field(default=None, exclude_if=_is_unset)
    """As for a script."""


class CheckTest(Data):
    """A program under `oddlane check`: wrong means that there is a finding."""

    kind: Literal["check"] = "check"
    argv: tuple[str, ...]
    """What would follow `python`: a script and its arguments, or `-m pytest ...`."""
    source: str | None = None
    """As for a script: the text of argv[0]."""
    only: tuple[str, ...] = ()
    """The kinds of finding to look for, if not all."""
    large: bool = False
    finding: str | None = None
    """The one finding that a bisection is after: its fingerprint, or the name of its kernel."""


Test = Annotated[CaseTest | ScriptTest | PytestTest | CommandTest | CheckTest, Field(discriminator="kind")]


def figure_of(test: Test) -> str | None:
    return test.figure if isinstance(test, ScriptTest | CommandTest) else None


def is_timed(test: Test) -> bool:
    """Whether it is after a figure that other work on the machine could disturb."""
    return figure_of(test) not in (None, *KERNEL_FIGURES)


Outcome = Literal["pass", "fail", "unsupported", "error"]
"""`unsupported`: this revision can't answer (exit 125, a missing feature, a failed import or control kernel).
`error`: the harness or the machine failed, so the run says nothing at all of the revision."""

Failure = Literal["assertion", "import", "exception", "exit", "crash", "hang"]


class RunSummary(Data):
    """The part of a run that the catalogue's reports and baselines keep."""

    outcome: Outcome
    detail: str = ""
    """The wrong lanes, the exception, or why it can't tell."""
    seconds: float = 0.0
    failure: Failure | None = None
    """How it failed. `assertion` is the test's own check; `import` is a missing module,
    name or program, or a file that doesn't parse."""
    failing: tuple[str, ...] = ()
    """Those of a case's subtests, one for each choice of parameters and back end, that failed."""
    untried: tuple[str, ...] = ()
    """Those that this revision couldn't run."""
    answer: str = ""
    """What a case that records a habit saw."""
    figures: dict[str, float] = Field(default_factory=dict)
    """Measurements whose rise is a change, such as registers and spills."""
    output: str = ""
    """The end of what it printed."""
    printed: str | None = None
    """If it passed: a script's standard output, or all of a command's output. None if that is too long."""


class Run(RunSummary):
    signature: str = ""
    """Equal for two runs that failed in the same way, whatever the values and paths."""
    emulated: bool = False
    """It was written for CUDA, and ran on the CPU: see `repro.emulation`."""
    compiled: bool = False
    """Its emulated launches were also compiled for the target."""
    ir: str = ""
    """What a case compiled to, with locations and value numbers taken out."""


class Probe(Data):
    """One step of a search: make a variant, and run a test in it some times."""

    variant: Variant
    test: Test
    target: str | None
    runs: int = 1
    in_checkout: bool = False
    versions_of: tuple[str, ...] = ()
    """Packages whose versions the result should give."""
    fresh: bool = False
    """Its runs are for checking a suspect, and had no part in choosing it."""
    quick_exit: bool = False
    """A script or pytest ends without Python's teardown, so a crash in that goes unseen."""
    pair: str = ""
    """Names the two variants that are being measured in turns. The search ignores such runs."""
    place: tuple[int, int] | None = None
    """For progress and pages: its position in the line that is searched, and that line's length. For a
    patch, the line is the list of those that are tried in turn."""


class ProbeResult(Data):
    runs: tuple[Run, ...]
    ran: int = 0
    """How many of them are runs. A revision that can't be built has none."""
    built: bool = False
    """A build was made for this probe, not found in the cache."""
    seconds: float = 0.0
    environment: dict[str, str] = Field(default_factory=dict)
    companions: tuple[str, ...] = ()
    versions: dict[str, str] = Field(default_factory=dict)
