import os

import pytest
import torch
import triton
import triton.language as tl
from torch.testing import assert_close

INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
DTYPES = ["float16", "float32", "float64", "int8", "uint8", "int16", "int32", "int64", "bool"]
DTYPES += [] if INTERPRETED else ["bfloat16", "float8_e4m3fn", "float8_e5m2"]


@triton.jit
def total(x_ptr, out_ptr, n, FAULT: tl.constexpr):
    lanes = tl.arange(0, 16)
    x = tl.load(x_ptr + lanes, mask=lanes < n, other=None if FAULT else 0.0)  # finds: undefined-lane
    tl.store(out_ptr, tl.sum(x.to(tl.float32), 0))


@pytest.mark.parametrize("dtype", DTYPES)
def test_sum(fault, dtype):
    out = torch.empty(1)
    total[(1,)](torch.ones(13).to(getattr(torch, dtype)), out, 13, fault)
    assert out.item() == 13


@triton.jit
def largest(x_ptr, out_ptr, n, FAULT: tl.constexpr):
    lanes = tl.arange(0, 16)
    x = tl.load(x_ptr + lanes, mask=lanes < n, other=None if FAULT else -100)  # finds: undefined-lane
    tl.store(out_ptr, tl.max(x, 0))


@pytest.mark.parametrize("dtype", [torch.float32, torch.int32])
def test_max_of_large_values(fault, dtype):
    out = torch.empty(1, dtype=dtype)
    largest[(1,)](torch.arange(1000, 1013, dtype=dtype), out, 13, fault)
    assert out.item() == 1012


@triton.jit
def least(x_ptr, out_ptr, n, FAULT: tl.constexpr):
    lanes = tl.arange(0, 16)
    x = tl.load(x_ptr + lanes, mask=lanes < n, other=None if FAULT else 100)  # finds: undefined-lane
    tl.store(out_ptr, tl.argmin(x, 0))


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_argmin_of_negative_values(fault, dtype):
    out = torch.empty(1, dtype=torch.int32)
    least[(1,)](-torch.arange(1000, 1013, dtype=dtype), out, 13, fault)
    assert out.item() == 12


@triton.jit
def product(a_ptr, b_ptr, out_ptr, k, FAULT: tl.constexpr):
    rows, columns = tl.arange(0, 16)[:, None], tl.arange(0, 16)[None, :]
    a = tl.load(a_ptr + rows * k + columns, mask=columns < k, other=0.0)
    if FAULT:  # Zero times NaN is NaN.
        b = tl.load(b_ptr + rows * 16 + columns, mask=rows < k)  # finds: undefined-lane
    else:
        b = tl.load(b_ptr + rows * 16 + columns, mask=rows < k, other=0.0)
    tl.store(out_ptr + rows * 16 + columns, tl.dot(a, b))


def test_dot(fault):
    a, b, out = torch.ones(16, 11).half(), torch.ones(11, 16).half(), torch.empty(16, 16)
    product[(1,)](a, b, out, 11, fault)
    assert (out == 11).all()


@triton.jit
def integer_dot(a_ptr, b_ptr, out_ptr, n, FAULT: tl.constexpr):
    lanes = tl.arange(0, 16)
    if FAULT:
        a = tl.load(a_ptr + lanes, mask=lanes < n)  # finds: undefined-lane
        b = tl.load(b_ptr + lanes, mask=lanes < n)  # finds: undefined-lane
    else:  # Among integers, zero times anything is zero.
        a = tl.load(a_ptr + lanes, mask=lanes < n, other=0)
        b = tl.load(b_ptr + lanes, mask=lanes < n)
    tl.store(out_ptr, tl.sum(a * b, 0))


def test_two_loads_that_are_only_guilty_together(fault):
    out = torch.empty(1, dtype=torch.int64)
    integer_dot[(1,)](torch.arange(5), torch.arange(5), out, 5, fault)
    assert out.item() == 30


@triton.jit
def count_below(a_ptr, b_ptr, out_ptr, n, FAULT: tl.constexpr):
    lanes = tl.arange(0, 16)
    a = tl.load(a_ptr + lanes, mask=lanes < n)  # finds: undefined-lane
    b = tl.load(b_ptr + lanes, mask=lanes < n)  # finds: undefined-lane
    below = a < b
    if not FAULT:
        below &= lanes < n
    tl.store(out_ptr, tl.sum(below.to(tl.int32), 0))


def test_comparison_in_which_equal_poisons_cancel(fault):
    out = torch.empty(1, dtype=torch.int32)
    count_below[(1,)](torch.arange(5.0), torch.full((5,), 2.5), out, 5, fault)
    assert out.item() == 3


@triton.jit
def count_equal(x_ptr, out_ptr, n, wanted, FAULT: tl.constexpr):
    lanes = tl.arange(0, 16)
    x = tl.load(x_ptr + lanes, mask=lanes < n)  # finds: undefined-lane
    y = tl.load(x_ptr + n + lanes, mask=lanes < n)  # finds: undefined-lane
    hits = (x == wanted).to(tl.int32) + (y == -100).to(tl.int32)
    tl.store(out_ptr, tl.sum(hits if FAULT else tl.where(lanes < n, hits, 0), 0))


def test_equality_with_an_argument_and_with_a_constant(fault):
    out = torch.empty(1, dtype=torch.int32)
    count_equal[(1,)](torch.tensor([7, 42, 9, -100, 0, -100]), out, 3, 42, fault)
    assert out.item() == 3


@triton.jit
def parity(x_ptr, out_ptr, n, FAULT: tl.constexpr):
    lanes = tl.arange(0, 16)
    x = tl.load(x_ptr + lanes, mask=lanes < n)  # finds: undefined-lane
    tl.store(out_ptr, tl.xor_sum(x if FAULT else x * (lanes < n), 0))


def test_xor_over_an_even_number_of_idle_lanes(fault):
    out = torch.empty(1, dtype=torch.int32)
    parity[(1,)](torch.tensor([1, 2, 4, 8], dtype=torch.int32), out, 4, fault)
    assert out.item() == 15


@triton.jit
def suffix_sums(x_ptr, out_ptr, n, FAULT: tl.constexpr):
    lanes = tl.arange(0, 16)
    x = tl.load(x_ptr + lanes, mask=lanes < n)  # finds: undefined-lane
    tl.store(out_ptr + lanes, tl.cumsum(x, 0, reverse=FAULT), mask=lanes < n)


def test_scan_from_the_idle_end(fault):
    out = torch.empty(3)
    suffix_sums[(1,)](torch.ones(3), out, 3, fault)
    assert sorted(out.tolist()) == [1, 2, 3]


@triton.jit
def fetch(x_ptr, lanes, n):
    return tl.load(x_ptr + lanes, mask=lanes < n)  # finds: undefined-lane


@triton.jit
def scaled_by_total(x_ptr, w_ptr, out_ptr, n, FAULT: tl.constexpr):
    lanes = tl.arange(0, 16)
    innocent = tl.load(w_ptr + lanes, mask=lanes < n)
    x = fetch(x_ptr, lanes, n)
    x = x if FAULT else tl.where(lanes < n, x, 0.0)
    tl.store(out_ptr + lanes, innocent * tl.sum(x, 0), mask=lanes < n)


def test_helper_beside_an_innocent_load(fault):
    out = torch.empty(5)
    scaled_by_total[(1,)](torch.ones(5), torch.arange(5.0), out, 5, fault)
    assert_close(out, 5 * torch.arange(5.0))


@triton.jit(noinline=True)
def fetch_if(x_ptr, at, n):
    return tl.load(x_ptr + at, mask=at < n)  # finds: undefined-lane


@triton.jit
def add_next(x_ptr, out_ptr, n, FAULT: tl.constexpr):
    at = tl.program_id(0)
    following = fetch_if(x_ptr, at + 1, n)
    following = following if FAULT else tl.where(at + 1 < n, following, 0.0)
    tl.store(out_ptr + at, tl.load(x_ptr + at) + following)


def test_scalar_load_in_a_helper_that_is_not_inlined(fault):
    out = torch.empty(3)
    add_next[(3,)](torch.ones(3), out, 3, fault)
    assert out.tolist() == [2, 2, 1]


@triton.jit
def row_sums(x_ptr, out_ptr, n, FAULT: tl.constexpr):
    sums = tl.zeros([8], tl.float32)
    for start in range(0, n, 8):
        lanes = start + tl.arange(0, 8)
        x = tl.load(  # finds: undefined-lane
            x_ptr + tl.program_id(0) * n + lanes,
            mask=lanes < n,
            eviction_policy="evict_last",
        )
        sums = sums + x if FAULT else tl.where(lanes < n, sums + x, sums)
    tl.store(out_ptr + tl.program_id(0), tl.sum(sums, 0))


def test_loop_with_a_call_spread_over_lines(fault):
    x, out = torch.randn(3, 21), torch.empty(3)
    for _ in range(3):
        row_sums[(3,)](x, out, 21, fault)
    assert_close(out, x.sum(1))


@triton.jit
def column_sums(x_ptr, out_ptr, rows, FAULT: tl.constexpr):
    block = tl.make_block_ptr(x_ptr, (rows, 4), (4, 1), (0, 0), (8, 4), (1, 0))
    if FAULT:
        x = tl.load(block, boundary_check=(0,))  # finds: undefined-lane
    else:
        x = tl.load(block, boundary_check=(0,), padding_option="zero")
    tl.store(out_ptr + tl.arange(0, 4), tl.sum(x, 0))


@pytest.mark.skipif(tuple(map(int, triton.__version__.split(".")[:2])) >= (3, 9), reason="no block pointers")
def test_block_pointer(fault):
    x, out = torch.randn(5, 4), torch.empty(4)
    column_sums[(1,)](x, out, 5, fault)
    assert_close(out, x.sum(0))


@triton.jit
def center(x_ptr, n, FAULT: tl.constexpr):
    lanes = tl.arange(0, 16)
    x = tl.load(x_ptr + lanes, mask=lanes < n)  # finds: undefined-lane
    mean = tl.sum(x if FAULT else tl.where(lanes < n, x, 0.0), 0) / n
    tl.store(x_ptr + lanes, x - mean, mask=lanes < n)


def test_in_place(fault):
    x = torch.arange(5.0)
    center[(1,)](x, 5, fault)
    assert_close(x, torch.arange(5.0) - 2)


@triton.jit
def atomic_total(x_ptr, out_ptr, n, FAULT: tl.constexpr):
    lanes = tl.program_id(0) * 16 + tl.arange(0, 16)
    x = tl.load(x_ptr + lanes, mask=lanes < n)  # finds: undefined-lane
    tl.atomic_add(out_ptr, tl.sum(x if FAULT else tl.where(lanes < n, x, 0.0), 0))


def test_atomics_in_any_order(fault):
    x, out = torch.rand(43 if INTERPRETED else 100_003), torch.zeros(1)
    atomic_total[(triton.cdiv(len(x), 16),)](x, out, len(x), fault)
    assert_close(out[0], x.sum(), rtol=1e-4, atol=0)


@triton.jit
def mark(index_ptr, out_ptr, n, FAULT: tl.constexpr):
    lanes = tl.arange(0, 16)
    index = tl.load(index_ptr + lanes, mask=lanes < n)  # finds: undefined-lane
    tl.store(out_ptr + index, 1, mask=lanes < (16 if FAULT else n))


def test_idle_lanes_choose_where_to_write(fault):
    out = torch.zeros(4, dtype=torch.int32)
    mark[(1,)](torch.arange(4), out, 4, fault)
    assert out.tolist() == [1, 1, 1, 1]


@triton.jit
def chain_length(next_ptr, out_ptr, FAULT: tl.constexpr):
    node = tl.arange(0, 4)
    steps = tl.zeros([4], tl.int32)
    while tl.max(node, 0) > 0:
        steps += (node > 0).to(tl.int32)
        following = tl.load(next_ptr + node, mask=node > 0)  # finds: undefined-lane
        node = following if FAULT else tl.where(node > 0, following, 0)
    tl.store(out_ptr + tl.arange(0, 4), steps)


def test_idle_lanes_keep_a_loop_going(fault):
    out = torch.empty(4, dtype=torch.int32)
    chain_length[(1,)](torch.tensor([0, 0, 1, 2], dtype=torch.int32), out, fault)
    assert out.tolist() == [0, 1, 2, 3]


@triton.jit
def pad(x_ptr, out_ptr, n, FAULT: tl.constexpr):
    lanes = tl.arange(0, 8)
    x = tl.load(x_ptr + lanes, mask=lanes < n)  # finds: undefined-lane
    tl.store(out_ptr + lanes, x, mask=lanes < (8 if FAULT else n))


def test_idle_lanes_are_stored(fault):
    out = torch.zeros(8)
    pad[(1,)](torch.ones(5), out, 5, fault)
    assert out.sum().item() == 5


@triton.autotune(configs=[triton.Config({"BLOCK": 4}), triton.Config({"BLOCK": 16})], key=["n", "FAULT"])
@triton.jit
def tuned_total(x_ptr, out_ptr, n, FAULT: tl.constexpr, BLOCK: tl.constexpr):
    sums = tl.zeros([BLOCK], tl.float32)
    for start in range(0, n, BLOCK):
        lanes = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + lanes, mask=lanes < n)  # finds: undefined-lane
        sums += x if FAULT else tl.where(lanes < n, x, 0.0)
    tl.store(out_ptr, tl.sum(sums, 0))


def test_only_one_tuning_configuration_has_idle_lanes(fault):
    out = torch.empty(1)
    tuned_total[(1,)](torch.ones(12), out, 12, fault)
    assert out.item() == 12
