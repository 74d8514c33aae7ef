"""The prelude of a run under `oddlane explain`: it applies a switch, and records what the compilers do.

    trace             the events, which `jobs.explain.trace` reads
    torch_compiler    the hooks in Dynamo, AOTAutograd and Inductor
    triton_compiler   those in Triton

Nothing heavy is imported until the test imports it, so the variables that it sets first still count.
"""

import signal

from ..patching import after_import
from . import torch_compiler, triton_compiler


def start(switch: str, after: str, *, record: bool, seconds: int) -> None:
    """Runs `switch` once the module `after` is imported, which is where a user would paste it."""
    signal.alarm(seconds)  # With a pass off, a kernel may never end.
    if record:
        torch_compiler.install()
        triton_compiler.install()
    if switch:
        after_import(after, lambda: exec(compile(switch, "<workaround>", "exec"), {}))
