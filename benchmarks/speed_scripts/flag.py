"""A kernel must take a Python bool as an argument. Triton 3.6.0 broke this in the interpreter."""

import torch
import triton
import triton.language as tl


@triton.jit
def fill_if(out_ptr, enabled, N: tl.constexpr):
    tl.store(out_ptr + tl.arange(0, N), 1.0, mask=enabled)


out = torch.zeros(4)
fill_if[(1,)](out, True, N=4)
assert out.tolist() == [1.0] * 4, f"stored {out.tolist()}"
