"""Launches that must be listed as unchecked, and still run as they would. Check it with `--max-size 1MiB`."""

import ctypes
import os
import threading
from contextlib import suppress

import torch
import triton
import triton.language as tl

device = "cpu" if os.environ.get("TRITON_INTERPRET") == "1" else "cuda"
ON_A_GPU = tl.constexpr(device == "cuda")


@triton.jit
def too_large(x_ptr, out_ptr):
    lanes = tl.arange(0, 4)
    tl.store(out_ptr, tl.sum(tl.load(x_ptr + lanes, mask=lanes < 3), 0))


@triton.jit
def foreign(table_ptr):
    pointer = tl.load(table_ptr).to(tl.pointer_type(tl.int32))
    tl.store(pointer, tl.load(pointer) + 1)


@triton.jit
def captured(out_ptr):
    tl.store(out_ptr, tl.load(out_ptr) + 1)


@triton.jit
def described(descriptor):
    descriptor.store([0, 0], descriptor.load([0, 0]) + 1)


@triton.jit
def beside_a_capture(out_ptr):
    tl.store(out_ptr, 5)


@triton.jit(debug=True)
def raising(out_ptr):
    tl.device_assert(tl.load(out_ptr) < 0)
    tl.static_assert(ON_A_GPU)


out = torch.zeros(2**18 + 1, device=device)
for _ in range(2):
    too_large[(1,)](torch.ones(3, device=device), out)
assert out[0].item() == 3
beside_a_capture[(1,)](torch.zeros(1, device=device))  # With no launch judged, the check would be incomplete.

if device == "cpu":
    counter = ctypes.c_int32(6)
    foreign[(1,)](torch.tensor([ctypes.addressof(counter)]))
    assert counter.value == 7
else:
    from triton.tools.tensor_descriptor import TensorDescriptor

    foreign[(1,)](torch.tensor([torch.cuda.caching_allocator_alloc(4)], device=device))

    count = torch.zeros(1, device=device)
    captured[(1,)](count)
    beside_a_capture[(1,)](other := torch.zeros(1, device=device))
    stream = torch.cuda.Stream()

    def launch_beside():
        with torch.cuda.stream(stream):
            beside_a_capture[(1,)](other)

    with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), capture_error_mode="thread_local"):
        captured[(1,)](count)
        (thread := threading.Thread(target=launch_beside)).start()
        thread.join()
    graph.replay()
    assert count.item() == 2

    tile = torch.zeros(16, 16, device=device)
    described[(1,)](TensorDescriptor.from_tensor(tile, [16, 16]))
    assert (tile == 1).all()

with suppress(Exception):  # Last, since a GPU is of no use after a failed assertion.
    raising[(1,)](out[:1].clone())
