"""tl.histogram must count past the range of its input's type. Triton 3.6.0 broke this."""

import torch
import triton
import triton.language as tl


@triton.jit
def count(values_ptr, counts_ptr, N: tl.constexpr):
    counts = tl.histogram(tl.load(values_ptr + tl.arange(0, N)), 2)
    tl.store(counts_ptr + tl.arange(0, 2), counts)


counts = torch.zeros(2, dtype=torch.int32)
count[(1,)](torch.ones(256, dtype=torch.int8), counts, N=256)
assert counts.tolist() == [0, 256], f"counted {counts.tolist()}"
