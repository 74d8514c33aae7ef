"""A variant, installed on this machine."""

from dataclasses import dataclass, field, replace
from pathlib import Path


@dataclass(frozen=True)
class Environment:
    python: Path
    layers: tuple[Path, ...] = ()
    """Folders that go before the base's own packages, and must be there before torch is imported."""
    late_layers: tuple[Path, ...] = ()
    """Folders that go before `layers`. They hold neither torch nor what it imports, so one process that has
    imported torch can fork for any of them."""
    modules: tuple[str, ...] = ()
    """Top-level modules that must come from a layer. If one comes from the base, the run proves nothing."""
    variables: dict[str, str] = field(default_factory=dict)
    """ODDLANE_PREFIX and ODDLANE_REVISION."""
    programs: tuple[Path, ...] = ()
    """Folders that go first on PATH."""
    checkout: Path | None = None
    inherits_path: bool = True
    """The user's PYTHONPATH follows the layers."""
    companions: tuple[str, ...] = ()
    """What was installed over the base beside the sources, as NAME==VERSION, for the report."""
    packages: dict[str, str] = field(default_factory=dict)
    """The version of every distribution that a test would find, by canonical name."""
    built: bool = False
    """A build was made for it just now."""
    kernels: bool = True
    """It has torch and Triton, and a control kernel runs before any verdict."""

    @property
    def python_path(self) -> tuple[Path, ...]:
        return self.late_layers + self.layers

    @property
    def identity(self) -> str:
        """Equal for two environments that can share a process."""
        return repr(replace(self, built=False, checkout=None))
