"""What to fuzz, and for how long."""

from oddlane.jobs.data import Data
from oddlane.jobs.model import Variant
from oddlane.repro.fuzz.task import Cause


class FuzzRequest(Data):
    variant: Variant
    seed: int
    targets: tuple[str, ...] = ()
    """Empty is those that suit the machine."""
    programs: int | None = None
    """Split evenly among the targets. With None, `seconds` ends the run."""
    seconds: float | None = None
    jobs: int = 1
    known: tuple[Cause, ...] = ()
    """Found in earlier runs. Their hits are counted, and not shrunk again."""
    rewrite_known: bool = False
    """Shrink those again all the same, so that every finding has a script."""
    only: tuple[str, ...] = ()
    """Build the programs around these operations. Empty means all."""
