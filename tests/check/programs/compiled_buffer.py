"""Inductor allocates a buffer, and a hand-written kernel adds into it."""

import torch
import triton
import triton.language as tl


@triton.jit
def accumulate(x_ptr, out_ptr):
    lanes = tl.arange(0, 8)
    tl.store(out_ptr + lanes, tl.load(out_ptr + lanes) + tl.load(x_ptr + lanes))


@torch.compile
def model(x):
    doubled, out = x * 2, torch.empty_like(x)
    accumulate[(1,)](doubled, out)
    return out


model(torch.ones(8, device="cuda"))
