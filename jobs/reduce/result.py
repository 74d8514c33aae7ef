"""What a reduction gives."""

from typing import Literal

from oddlane.jobs.data import Data

Reference = Literal["good", "eager", "interpreter"]
"""Where the script passes: at the good end, without `torch.compile`, or in Triton's interpreter."""


class Reduction(Data):
    verdict: Literal["reduced", "passes", "unable"]
    script: str = ""
    detail: str = ""
    """How the script fails, or why there is none."""
    lines: int = 0
    original_lines: int = 0
    """Both leave out blank lines."""
    target: str | None = None
    reference: Reference | None = None
    captured: Literal["launch", "graph"] | None = None
    checked: bool = False
    """The script has Triton kernels, and `oddlane check` finds nothing in them."""
    stopped: Literal["time", "interrupt"] | None = None
    notes: tuple[str, ...] = ()
    runs: int = 0
    seconds: float = 0.0
