"""Prints the microseconds that one round of a loop of small launches takes, for each of three loops."""

import json
import sys
import time

import torch
import triton
import triton.language as tl

ROUNDS = int(sys.argv[1])
N = 1000


@triton.jit
def add(x_ptr, y_ptr, out_ptr, n):
    lanes = tl.program_id(0) * 256 + tl.arange(0, 256)
    mask = lanes < n
    tl.store(
        out_ptr + lanes, tl.load(x_ptr + lanes, mask=mask) + tl.load(y_ptr + lanes, mask=mask), mask=mask
    )


@triton.jit
def gather(x_ptr, index_ptr, out_ptr, n):
    lanes = tl.program_id(0) * 256 + tl.arange(0, 256)
    index = tl.load(index_ptr + lanes, mask=lanes < n, other=0)
    tl.store(out_ptr + lanes, tl.load(x_ptr + index), mask=lanes < n)


device = "cuda" if torch.cuda.is_available() else "cpu"
x, out, index = torch.ones(N, device=device), torch.zeros(N, device=device), torch.randperm(N, device=device)
LOOPS = {
    "add": lambda: add[(4,)](x, x, out, N),
    "add into a new tensor": lambda: add[(4,)](x, x, torch.empty_like(x), N),
    "gather": lambda: gather[(4,)](x, index, out, N),
}


def microseconds(launch):
    started = time.perf_counter()
    for _ in range(ROUNDS):
        launch()
    out[0].item()  # Waits for the device.
    return (time.perf_counter() - started) / ROUNDS * 1e6


# The least of three leaves out compilation.
print(
    "loops:",
    json.dumps({name: min(microseconds(launch) for _ in range(3)) for name, launch in LOOPS.items()}),
)
