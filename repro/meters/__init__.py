"""Measures a script from inside its own process, for `oddlane bisect --by`.

    reading       surrounds the script, and starts one of these:
    compile_time  the seconds spent in Triton's compiler and in torch.compile
    memory        the peak, on the GPU or else on the host
    kernels       the registers, spills and shared memory of what Triton compiled

The figures go out as one more line of output: the mark, then JSON.
"""

import json
import os
import sys
from contextlib import suppress

VARIABLE = "ODDLANE_FIGURE"
MARK = "\n\x1eoddlane-figures "
KERNEL_FIGURES = ("registers", "spills", "shared-memory")
SIGNAL_BASE = 128

Figures = dict[str, float]


def send(figures: Figures) -> None:
    with suppress(OSError, ValueError):  # The script has closed it.
        sys.stdout.flush()
        os.write(1, f"{MARK}{json.dumps(figures)}\n".encode())


def split(output: str) -> tuple[str, Figures]:
    """Gives the output without the figures, and the figures."""
    before, mark, rest = output.rpartition(MARK)
    line, _, after = rest.partition("\n")
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        if mark:
            return before + after, {name: float(value) for name, value in json.loads(line).items()}
    return output, {}


def as_a_shell_would(status: int) -> int:
    """The exit status that passes on how a child ended."""
    return SIGNAL_BASE - status if status < 0 else status
