"""Reads that stay inside a storage, and leave the view that the kernel was given."""

import pytest
import torch
import triton
import triton.language as tl


@triton.jit
def total(x_ptr, out_ptr, n, FAULT: tl.constexpr):
    lanes = tl.arange(0, 8)
    x = tl.load(x_ptr + lanes, mask=lanes < n + FAULT, other=0)  # finds: out-of-bounds-read
    tl.store(out_ptr, tl.sum(x.to(tl.float32), 0))


@pytest.mark.parametrize("dtype", [torch.float32, torch.uint8, torch.int64])
def test_one_past_a_slice_of_a_pool_of_zeros(fault, dtype):
    pool, out = torch.zeros(32, dtype=dtype), torch.empty(1)
    total[(1,)](pool[8:13].fill_(1), out, 5, int(fault))
    assert out.item() == 5


@triton.jit
def row_sums(x_ptr, out_ptr, stride):
    row = tl.load(x_ptr + tl.program_id(0) * stride + tl.arange(0, 4))  # finds: out-of-bounds-read
    tl.store(out_ptr + tl.program_id(0), tl.sum(row, 0))


def test_a_view_is_taken_to_be_contiguous(fault):
    x, out = torch.ones(3, 8)[:, :4], torch.empty(3)
    row_sums[(3,)](x, out, x.shape[1] if fault else x.stride(0))
    assert out.tolist() == [4] * 3


@triton.jit
def first_few(x_ptr, out_ptr, n, FAULT: tl.constexpr):
    lanes = tl.arange(0, 8)
    x = tl.load(x_ptr + lanes)  # finds: out-of-bounds-read
    tl.store(out_ptr, tl.sum(x * (lanes < n) if FAULT else tl.where(lanes < n, x, 0.0), 0))


def test_multiplied_by_zero_or_dropped(fault):
    out = torch.empty(1)
    first_few[(1,)](torch.ones(16)[:5], out, 5, fault)
    assert out.item() == 5


@triton.jit
def gate(left_ptr, other_ptr, out_ptr):
    lanes = tl.arange(0, 4)
    right = tl.load(left_ptr + 4 + lanes)  # finds: out-of-bounds-read
    tl.store(out_ptr + lanes, tl.load(left_ptr + lanes) * right)


@pytest.mark.parametrize("given", ["the other half", "the whole"])
def test_another_argument_reaches_there_or_does_not(fault, given):
    whole, out = torch.arange(8.0), torch.empty(4)
    other = whole if given == "the whole" else whole[4:]
    gate[(1,)](whole[:4], other.clone() if fault else other, out)
    assert out.tolist() == [0, 5, 12, 21]


@triton.jit
def differences(x_ptr, out_ptr, FAULT: tl.constexpr):
    lanes = tl.arange(0, 4)
    earlier = tl.load(x_ptr + lanes - 1, mask=lanes > -FAULT, other=0)  # finds: out-of-bounds-read
    tl.store(out_ptr + lanes, tl.load(x_ptr + lanes) - earlier)


def test_before_the_start_of_a_slice(fault):
    out = torch.empty(4, dtype=torch.int64)
    differences[(1,)](torch.tensor([0, 2, 3, 7, 9])[1:], out, int(fault))
    assert out.tolist() == [2, 1, 4, 2]


@triton.jit
def scale(x_ptr, n, FAULT: tl.constexpr):
    lanes = tl.arange(0, 8)
    x = tl.load(x_ptr + lanes)  # finds: out-of-bounds-read
    tl.store(x_ptr + lanes, 2 * x if FAULT else tl.where(lanes < n, 2 * x, x))


def test_neighbours_are_changed_or_written_back_as_they_were(fault):
    x = torch.ones(8)[:5]
    scale[(1,)](x, 5, fault)
    assert x.tolist() == [2] * 5


@triton.jit
def gather(x_ptr, index_ptr, out_ptr):
    lanes = tl.arange(0, 4)
    tl.store(out_ptr + lanes, tl.load(x_ptr + tl.load(index_ptr + lanes)))  # finds: out-of-bounds-read


@pytest.mark.parametrize("shape", ["expanded", "transposed"])
def test_an_index_that_is_changed_in_place_between_equal_launches(fault, shape):
    part, index, out = torch.ones(12)[:6], torch.arange(4), torch.empty(4)
    x = part.expand(3, 6) if shape == "expanded" else part.view(2, 3).t()
    for last in (3, 3, 3, 6 if fault else 5):
        index.data[3] = last
        gather[(1,)](x, index, out)
    assert out.tolist() == [1] * 4
