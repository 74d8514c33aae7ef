"""One small kernel, over and over, which shows the fixed cost of a launch. A test suite for pytest."""

import time

import pytest
import torch
import triton
import triton.language as tl

LAUNCHES = 500


@triton.jit
def row_sums(x_ptr, out_ptr, n, REPLAYED: tl.constexpr):
    lanes = tl.arange(0, 128)
    pointers = x_ptr + tl.program_id(0) * n + lanes
    if REPLAYED:  # Only poison can show that these idle lanes don't matter.
        x = tl.where(lanes >= n, 0.0, tl.load(pointers, mask=lanes < n))
    else:
        x = tl.load(pointers, mask=lanes < n, other=0.0)
    tl.store(out_ptr + tl.program_id(0), tl.sum(x, 0))


@pytest.mark.parametrize("replayed", [False, True])
def test_launches(replayed):
    x, out = torch.ones(1000, 101, device="cuda"), torch.empty(1000, device="cuda")
    row_sums[(1000,)](x, out, 101, replayed)
    torch.cuda.synchronize()
    started = time.perf_counter()
    for _ in range(LAUNCHES):
        row_sums[(1000,)](x, out, 101, replayed)
    torch.cuda.synchronize()
    print(f"{(time.perf_counter() - started) / LAUNCHES * 1000:.3f} ms a launch")
    assert (out == 101).all()
