"""A control kernel with known faults. The instrumentation is trusted only if it finds exactly those."""

import torch
import triton.language as tl

from .judge import Verdict, judge
from .launch import Launch, handled_by


def _faulty(values_ptr, out_ptr, last_ptr):  # type: ignore[no-untyped-def]
    lanes = tl.arange(0, 4)
    total = tl.sum(tl.load(values_ptr + lanes, mask=lanes < 3), 0)
    tl.store(out_ptr + lanes, total + tl.load(values_ptr + lanes))
    tl.store(last_ptr, tl.program_id(0))


def fault_in_instrumentation(like: Launch) -> str | None:
    """Runs the control kernel on the same device and in the same way as this launch."""
    verdicts: list[Verdict] = []

    def check(launch: Launch) -> None:
        launch.prepare(memory_limit=1024, checks=("undefined", "race"))
        verdicts.append(judge(launch, launch.run_first(), known={}))

    values = torch.tensor([1, 2, 4], dtype=torch.float32, device=like.device)
    out = torch.zeros(3, dtype=torch.float32, device=like.device)
    try:
        with handled_by(check):
            like.jit(_faulty)[(2,)](values, out, torch.zeros(1, dtype=torch.int32, device=like.device))
    except Exception as error:
        return f"the control kernel did not run ({type(error).__name__}: {error})"
    found = [
        (len(each.guilty), len(each.races), sorted(site.operation for site in each.strays))
        for each in verdicts
    ]
    if found != [(1, 1, ["load", "store"])]:
        return "a hook is not working: the control kernel's faults were not found"
    if out.tolist() != [8, 9, 11]:
        return f"the control kernel gave {out.tolist()} instead of [8, 9, 11]"
    return None
