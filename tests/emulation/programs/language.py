"""Kernels that the compiler takes and the bare interpreter gets wrong. Each test passes on a GPU too."""

import os

import pytest
import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.cuda.libdevice import tanh


@triton.jit
def narrow(x_ptr, out_ptr, total_ptr, scale):
    lanes = tl.arange(0, 16)
    square = lanes[:, None] * 16 + lanes[None, :]
    x = tl.load(x_ptr + square)
    tl.store(out_ptr + square, tl.where(x < -1.0, -x, x * x))
    tl.store(out_ptr + 256 + square, tl.dot(x, x))
    tl.store(out_ptr + 512 + square, x.to(tl.int32).to(tl.bfloat16) * scale)
    tl.store(total_ptr + lanes, tl.sum(x, 1) + tl.max(x, 1))


def test_bfloat16():
    x = (torch.arange(256, device="cuda") % 13 / 2 - 3).reshape(16, 16).bfloat16()
    out, total = x.new_zeros(3, 16, 16), x.new_zeros(16)
    narrow[(1,)](x, out, total, 0.3)
    wide = x.float()
    want = torch.stack([torch.where(x < -1, -wide, wide * wide), wide @ wide, wide.trunc() * 0.3])
    assert torch.equal(out, want.bfloat16())
    assert torch.equal(total, x.sum(1) + x.amax(1))


@triton.jit
def convert(x_ptr, out_ptr):
    tl.store(out_ptr + tl.arange(0, 8), tl.load(x_ptr + tl.arange(0, 8)).to(out_ptr.dtype.element_ty))


def test_narrowing_rounds_to_even_and_keeps_special_values():
    x = torch.tensor([1.00390625, 1.01171875, 1.999, 3.4e38, -0.0, 1e-39, -torch.inf, torch.nan]).cuda()
    out = torch.zeros_like(x, dtype=torch.bfloat16)
    convert[(1,)](x, out)
    torch.testing.assert_close(out, x.bfloat16(), rtol=0, atol=0, equal_nan=True)


@triton.jit
def accumulate(out_ptr):
    tl.atomic_add(out_ptr + tl.arange(0, 8) % 2, tl.full([8], 1.5, tl.bfloat16), tl.arange(0, 8) < 7)


@pytest.mark.skipif(triton.__version__ < "3.4", reason="the compiler refuses it too")
def test_adding_bfloat16_atomically():
    out = torch.ones(2, dtype=torch.bfloat16, device="cuda")
    accumulate[(2,)](out)
    assert out.tolist() == [13, 10]


@triton.jit
def functions(x_ptr, out_ptr):
    lanes = tl.arange(0, 4)
    x = tl.load(x_ptr + lanes)
    tl.store(out_ptr + lanes, tanh(x) + libdevice.fast_expf(x) + libdevice.rsqrt(tl.sum(x * x)))
    tl.store(out_ptr + 4 + lanes, libdevice.round(x))
    tl.store(out_ptr + 8 + lanes, libdevice.rint(x) + libdevice.isnan(x))
    tl.store(out_ptr + 12 + lanes, libdevice.popc(lanes + 4) + 10 * libdevice.float2int_rd(x))


def test_libdevice():
    x, out = torch.tensor([-2.5, 0.5, 1.5, 1.2], device="cuda"), torch.zeros(4, 4, device="cuda")
    functions[(1,)](x, out)
    torch.testing.assert_close(out[0], x.tanh() + x.exp() + x.square().sum().rsqrt())
    assert out[1:].tolist() == [[-3, 1, 2, 1], [-2, 0, 2, 1], [-29, 2, 12, 13]]


@triton.jit
def pythonic(out_ptr, n, step, wanted):
    lanes = tl.arange(0, 4)
    for row in range(n):
        value = min(lanes, 2) + row.to(tl.float32) * step.to(tl.float32)
        tl.store(out_ptr + 4 * row + lanes, tl.where(wanted, value, 0), lanes > 0 and lanes < 4)


def test_python_is_read_as_the_compiler_reads_it():
    out = torch.full((2, 4), -1.0, device="cuda")
    pythonic[lambda meta: [min(meta["n"], 1)]](out, 2, 0.5, True)
    assert out.tolist() == [[-1, 1, 2, 2], [-1, 1.5, 2.5, 2.5]]


def test_an_autotuner_tries_each_block_size_once():
    tried = []
    configs = [
        triton.Config({"BLOCK": block}, num_warps=warps, pre_hook=lambda meta: tried.append(meta["BLOCK"]))
        for block in (2, 4, 8)
        for warps in (1, 2)
    ]

    @triton.autotune(configs, key=[], reset_to_zero=["out_ptr"])
    @triton.jit
    def count(out_ptr, BLOCK: tl.constexpr):
        tl.static_assert(BLOCK > 2)
        tl.atomic_add(out_ptr, 1)

    out = torch.zeros(1, dtype=torch.int32, device="cuda")
    count[(3,)](out)
    assert out.item() == 3
    if os.environ.get("TRITON_INTERPRET"):
        assert tried == [2, 4, 8, 4]


@triton.jit
def fill(out_ptr, value, BLOCK: tl.constexpr):
    tl.store(out_ptr + tl.arange(0, BLOCK), value)


def test_a_library_can_inspect_a_kernel_and_launch_what_a_warm_up_gave():
    assert isinstance(fill, triton.runtime.JITFunction)
    assert [each.is_constexpr for each in fill.params] == [False, False, True]
    out = torch.zeros(4, device="cuda")
    kernel = fill.warmup(out, 1.0, BLOCK=4, grid=(1,))
    kernel._init_handles()
    assert kernel.n_regs > 0 and not out.any()
    kernel[1, 1, 1](out, 2.0, *[4] * (triton.__version__ >= "3.3"))
    assert out.tolist() == [2] * 4


def test_an_atomic_takes_a_broadcast_value():
    @triton.jit
    def add_one(out_ptr):
        tl.atomic_add(out_ptr + tl.arange(0, 256), tl.full([1], 1.0, tl.float32))

    out = torch.zeros(256, device="cuda")
    add_one[(1,)](out)
    assert out.tolist() == [1] * 256
