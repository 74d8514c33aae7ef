"""Each kernel is named after what is wrong with its launch. The last loop repeats one sound launch."""

import torch
import triton
import triton.language as tl


@triton.jit
def no_mask(out_ptr):
    tl.store(out_ptr + tl.arange(0, 8), 1)


@triton.jit
def too_few_parts(out_ptr):
    tl.store(out_ptr + tl.program_id(0), 1)


@triton.jit
def told_too_large(out_ptr, n):
    tl.store(out_ptr + tl.arange(0, 8), 1, tl.arange(0, 8) < n)


@triton.jit
def negative(out_ptr):
    tl.store(out_ptr - 1, 1)


@triton.jit
def no_boundary_check(out_ptr):
    block = tl.make_block_ptr(out_ptr, (5,), (1,), (0,), (8,), (0,))
    tl.store(block, tl.zeros([8], tl.float32))


@triton.jit
def wrong_shape(out_ptr):
    block = tl.make_block_ptr(out_ptr, (6,), (1,), (0,), (8,), (0,))
    tl.store(block, tl.zeros([8], tl.float32), boundary_check=(0,))


@triton.jit
def wrapped(x_ptr, out_ptr, stride):
    tl.store(out_ptr + tl.program_id(0), tl.load(x_ptr + tl.program_id(0) * stride))


@triton.jit
def racing(out_ptr):
    tl.store(out_ptr, tl.program_id(1))


out = torch.zeros(5)
no_mask[(1,)](out)
too_few_parts[(6,)](out)
told_too_large[(1,)](out, 7)
negative[(1,)](out)
no_boundary_check[(1,)](out)
wrong_shape[(1,)](out)
wrapped[(3,)](torch.empty(3, 2**30, dtype=torch.int8), out, 2**30)
racing[(1, 2)](out)
for _ in range(20):
    told_too_large[(1,)](torch.empty(5), 5)
