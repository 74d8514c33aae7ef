"""The most memory that this process has held."""

import re
import sys
from pathlib import Path

MIB = 1 << 20


def peak() -> dict[str, float]:
    """In MiB: of torch's tensors on the GPUs if there were any, else resident on the host."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        on_gpus = sum(map(torch.cuda.max_memory_allocated, range(torch.cuda.device_count())))
        if on_gpus:
            return {"memory": on_gpus / MIB}
    # Unlike getrusage, this leaves out the process that started this one.
    kib = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text(errors="replace"))
    return {"memory": int(kib[0]) / 1024}
