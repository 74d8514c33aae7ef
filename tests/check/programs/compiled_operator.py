"""A hand-written kernel behind `triton_op`, whose edits Inductor's cache can miss."""

import torch
import triton
import triton.language as tl
from torch.library import triton_op, wrap_triton


class Kernels:
    @triton.jit
    def total(x_ptr, out_ptr, n):
        """Its copy is indented otherwise,
        and so is this line."""
        lanes = tl.arange(0, 8)
        tl.store(out_ptr, tl.sum(tl.load(x_ptr + lanes, mask=lanes < n, other=0.0), 0))


@triton_op("example::total", mutates_args=())
def total(x: torch.Tensor) -> torch.Tensor:
    out = x.new_empty(1)
    wrap_triton(Kernels.total)[(1,)](x, out, len(x))
    return out


assert torch.compile(lambda x: total(x) * 2, fullgraph=True)(torch.ones(5, device="cuda")).item() == 10
