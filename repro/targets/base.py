"""What every target offers to a case, and what the harness asks of it."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from .compare import differences


class UnsupportedError(Exception):
    """This release or this machine can't answer. The message says what is missing and how to get it."""


@dataclass
class Record:
    """What one call of `check` noted besides its verdict."""

    ir: list[str] = field(default_factory=list)
    answer: str = ""
    figures: dict[str, float] = field(default_factory=dict)


class Target:
    device = "cpu"
    """Where a case puts its tensors."""
    preload: tuple[str, ...] = ()
    """Modules to import once, before the forks. Those that a release lacks are left out."""
    shares_process = False
    """A fresh process is dear here, so cases may follow each other in one for as long as they pass."""
    spent = False
    """Set when this process is of no more use, as after a device-side assert. The rest goes on in another."""

    def __init__(self, name: str, options: Mapping[str, str], tools: Mapping[str, str]) -> None:
        self.name = name
        self.options = options
        """The keys of a user's own target, such as `device` or `arch`. Empty for a built-in one."""
        self.tools = tools
        self.backend = ""
        self.recorded = Record()

    # The life cycle, in order. The first two run in the process that later forks, so they must neither
    # touch a GPU nor start a thread; the others run in its forks.

    def prepare(self) -> None:
        """Set the variables that Triton reads when it is imported. Cheap, and imports little."""

    def warm(self) -> None:
        """After `preload`: do once what every case would otherwise do for itself."""

    def check_available(self) -> None:
        """Raise UnsupportedError if this machine can't run the target. Only `prepare` is sure to have run."""

    def describe(self) -> dict[str, str]:
        """Versions of outside tools, for the report. Called after `check_available`."""
        return {}

    def warm_for_programs(self) -> bool:
        """Does the start-up work that is the same for any user's program. False if there is none."""
        return False

    def backends(self) -> tuple[str, ...]:
        """Every case runs on each of these whose control passes. The last is what a user's program gets."""
        return ("",)

    def control(self) -> None:
        """Do something that no odd lane can break, and raise if it goes wrong. Runs inside `running`."""
        raise NotImplementedError

    @contextmanager
    def running(self, parameters: Mapping[str, Any]) -> Iterator[None]:
        """Surrounds each call of `check` on `self.backend`. May refuse the parameters as unsupported."""
        yield

    def tool(self, name: str, *other_names: str, advice: str) -> str:
        """The path of a program: from the settings, else the first of its names that is on PATH."""
        configured = self.options.get("tool") or self.tools.get(name)
        for candidate in [configured] if configured else [name, *other_names]:
            if path := shutil.which(candidate):
                return path
        raise UnsupportedError(f"{configured or name} was not found. {advice}")

    # What a case calls. This part is public: docs/extending.md describes it.

    def expect(self, got: Any, want: Any, what: str = "", *, rtol: float = 0.0, atol: float = 0.0) -> None:
        """Fail unless the two agree lane by lane. NaN equals NaN; one wanted value stands for all lanes."""
        if wrong := differences(got, want, rtol, atol):
            raise AssertionError(f"{what}: {wrong}" if what else wrong)

    def require(self, condition: object, why: str) -> None:
        """End as `unsupported` unless the condition holds."""
        if not condition:
            raise UnsupportedError(why)

    def record(self, *, ir: str = "", answer: str = "", **figures: float) -> None:
        """Keep compiled text, a word or two for the matrix, or figures whose rise is a change."""
        if ir:
            self.recorded.ir.append(ir)
        self.recorded.answer = answer or self.recorded.answer
        self.recorded.figures.update(figures)
