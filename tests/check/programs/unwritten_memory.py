"""A faulty twin's result depends on what `torch.empty` left, so only the correct twin asserts it."""

import functools
from contextlib import suppress

import pytest
import torch
import triton
import triton.language as tl


@triton.jit
def fill(out_ptr, n):
    lanes = tl.arange(0, 16)
    tl.store(out_ptr + lanes, 1, mask=lanes < n)


@triton.jit
def total(x_ptr, out_ptr):
    x = tl.load(x_ptr + tl.arange(0, 16))  # finds: uninitialized-read
    tl.store(out_ptr, tl.sum(x.to(tl.float32), 0))


@pytest.mark.parametrize(
    "dtype", ["float16", "float32", "float64", "int8", "int16", "int32", "int64", "bool"]
)
def test_the_tail_that_an_earlier_kernel_left(fault, dtype):
    x, out = torch.empty(16, dtype=getattr(torch, dtype)), torch.empty(1)  # related
    fill[(1,)](x, 11 if fault else 16)
    total[(1,)](x, out)
    assert fault or out.item() == 16


@triton.jit
def double(x_ptr, out_ptr):
    lanes = tl.arange(0, 8)
    tl.store(out_ptr + lanes, 2 * tl.load(x_ptr + lanes))  # finds: uninitialized-read


@pytest.mark.parametrize("way", range(5))
def test_each_way_to_allocate(fault, way):
    like, out = torch.ones(8), torch.zeros(8)
    ways = [(torch.empty, 8), (torch.empty_like, like), (like.new_empty, 8), (torch.empty_strided, [8], [1])]
    allocate, *arguments = [*ways, (like.new_empty_strided, [8], [1])][way]
    x = allocate(*arguments)  # related
    x[: 7 if fault else 8] = 3
    double[(1,)](x, out)
    assert fault or out.tolist() == [6] * 8


@triton.jit
def negate(x_ptr, out_ptr):
    lanes = tl.arange(0, 8)
    tl.store(out_ptr + lanes, -tl.load(x_ptr + lanes))  # finds: uninitialized-read


WRITERS = {
    "copy": lambda x: x.copy_(torch.ones(len(x))),
    "out": lambda x: torch.add(torch.ones(len(x)), 1, out=x),
    "random": lambda x: x.normal_(),
    "index": lambda x: x.index_fill_(0, torch.arange(len(x)), 2),
    "data": lambda x: x.data.zero_(),
    "bytes": lambda x: x.view(torch.uint8).fill_(1),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_each_way_for_torch_to_write(fault, writer):
    x = torch.empty(8)  # related
    WRITERS[writer](x[: 6 if fault else 8])
    negate[(1,)](x, torch.zeros(8))


@triton.jit
def accumulate(x_ptr, out_ptr):
    lanes = tl.arange(0, 8)
    tl.store(out_ptr + lanes, tl.load(out_ptr + lanes) + tl.load(x_ptr + lanes))  # finds: uninitialized-read


def test_adding_into_the_output(fault):
    out = torch.empty(8) if fault else torch.zeros(8)  # related
    accumulate[(1,)](torch.ones(8), out)
    assert fault or out.tolist() == [1] * 8


@triton.jit
def count(bins_ptr, out_ptr):
    tl.atomic_add(out_ptr + tl.load(bins_ptr + tl.program_id(0)), 1)  # finds: uninitialized-read


@pytest.mark.parametrize("dtype", [torch.float32, torch.int32])
def test_atomics_into_the_output(fault, dtype):
    out = (torch.empty if fault else torch.zeros)(2, dtype=dtype)  # related
    count[(3,)](torch.tensor([0, 1, 1]), out)
    assert fault or out.tolist() == [1, 2]


@triton.jit
def locked(lock_ptr, out_ptr):
    tries = 0
    while (tl.atomic_cas(lock_ptr, 0, 1) != 0) & (tries < 100):  # finds: uninitialized-read
        tries += 1
    tl.store(out_ptr, tries)
    tl.atomic_xchg(lock_ptr, 0)


def test_a_lock_that_nothing_opened_does_not_hang_the_check(fault):
    lock, tries = (torch.empty if fault else torch.zeros)(1, dtype=torch.int32), torch.ones(1)  # related
    locked[(1,)](lock, tries)
    assert tries.item() == 0


@triton.jit
def first_few(x_ptr, out_ptr, n, FAULT: tl.constexpr):
    lanes = tl.arange(0, 16)
    x = tl.load(x_ptr + lanes)  # finds: uninitialized-read
    tl.store(out_ptr, tl.sum(x * (lanes < n) if FAULT else tl.where(lanes < n, x, 0.0), 0))


def test_multiplied_by_zero_or_dropped(fault):
    x, out = torch.empty(16), torch.empty(1)  # related
    fill[(1,)](x, 11)
    first_few[(1,)](x, out, 11, fault)
    assert fault or out.item() == 11


@triton.jit
def two_loads(x_ptr, out_ptr, n, FAULT: tl.constexpr):
    lanes = tl.arange(0, 16)
    dropped = tl.where(lanes < 4, tl.load(x_ptr + lanes), 0.0)
    used = tl.load(x_ptr + lanes, mask=lanes < n + FAULT, other=0.0)  # finds: uninitialized-read
    tl.store(out_ptr, tl.max(used + dropped, 0))


def test_only_the_load_that_matters_is_named(fault):
    x = torch.empty(16)  # related
    x[:9] = 5
    two_loads[(1,)](x, torch.empty(1), 9, int(fault))


@triton.jit
def through_scratch(x_ptr, scratch_ptr, out_ptr, n):
    lanes = tl.arange(0, 256)
    tl.store(scratch_ptr + lanes, tl.load(x_ptr + lanes), mask=lanes < n)
    tl.debug_barrier()
    tl.store(out_ptr + lanes, tl.load(scratch_ptr + 255 - lanes))  # finds: uninitialized-read


def test_scratch_that_the_launch_itself_writes(fault):
    x, out = torch.arange(256.0), torch.zeros(256)
    through_scratch[(1,)](x, torch.empty(256), out, 250 if fault else 256)  # related
    assert fault or torch.equal(out, x.flip(0))


@triton.jit
def running_sum(x_ptr, out_ptr, steps, FAULT: tl.constexpr):
    for step in range(steps):
        earlier = tl.load(out_ptr)  # finds: uninitialized-read
        tl.store(out_ptr, tl.load(x_ptr + step) + (earlier if FAULT else tl.where(step == 0, 0.0, earlier)))
        tl.debug_barrier()


def test_the_first_round_of_a_loop(fault):
    out = torch.empty(1)  # related
    running_sum[(1,)](torch.ones(3), out, 3, fault)
    assert fault or out.item() == 3


@triton.jit
def look_up(table_ptr, index_ptr, out_ptr):
    lanes = tl.arange(0, 4)
    index = tl.load(index_ptr + lanes)  # finds: uninitialized-read
    tl.store(out_ptr + lanes, tl.load(table_ptr + index))


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
def test_an_unwritten_index(fault, dtype):
    index = torch.empty(4, dtype=dtype)  # related
    index[: 3 if fault else 4] = 2
    look_up[(1,)](torch.arange(4.0), index, torch.zeros(4))


@triton.jit
def patch(x_ptr, n, FAULT: tl.constexpr):
    lanes = tl.arange(0, 8)
    x = tl.load(x_ptr + lanes)  # finds: uninitialized-read
    tl.store(x_ptr + lanes, tl.where(lanes < n, 7.0, x + FAULT))


def test_written_back_changed_or_as_it_was(fault):
    x = torch.empty(8)  # related
    patch[(1,)](x, 5, int(fault))
    assert x[:5].tolist() == [7] * 5


@triton.jit
def add_parts(parts_ptr, out_ptr):
    tl.store(out_ptr, tl.sum(tl.load(parts_ptr + tl.arange(0, 16)), 0))  # finds: uninitialized-read


def test_only_a_late_round_of_a_loop_of_equal_launches(fault):
    for written in (16, 16, 16, 16, 15 if fault else 16):
        parts = torch.empty(16)  # related
        parts[:written] = 1
        add_parts[(1,)](parts, torch.empty(1))


@triton.jit
def ones(out_ptr, n):
    lanes = tl.program_id(0) * 4 + tl.arange(0, 4)
    tl.store(out_ptr + lanes, 1, mask=lanes < n)  # finds: unwritten-output


def read(way, x):
    return way(x)  # related


READERS = {
    "sum": torch.sum,
    "list": torch.Tensor.tolist,
    "text": str,
    "arithmetic": torch.Tensor.exp,
    "largest": torch.max,
    "running sum": functools.partial(torch.cumsum, dim=0),
    "comparison": functools.partial(torch.eq, other=5),
    "in place": torch.Tensor.neg_,
}


@pytest.mark.parametrize("reader", READERS)
def test_a_grid_that_was_rounded_down(fault, reader):
    out = torch.empty(10)  # related
    ones[(10 // 4 if fault else 3,)](out, 10)
    read(READERS[reader], out)


@triton.jit
def twos(out_ptr, n):
    lanes = tl.arange(0, 16)
    tl.store(out_ptr + lanes, 2, mask=lanes < n)  # finds: unwritten-output


MOVERS = {
    "clone": lambda x: x.clone(),
    "convert": lambda x: x.half().cpu(),
    "join": lambda x: torch.cat([x, x]),
    "view": lambda x: x.view(4, 4).t().contiguous().t().flatten(),
}
CURES = {
    "slice": lambda x: x[:9],
    "fill": lambda x: (x[9:].zero_(), x)[1],
    "where": lambda x: torch.where(torch.arange(16) < 9, x, 0),
    "masked fill": lambda x: x.masked_fill_(torch.arange(16) >= 9, 0),
    "index": lambda x: x[torch.arange(9)],
    "mask": lambda x: x[torch.arange(16) < 9],
    "like": lambda x: torch.zeros_like(x) + 18 / x.numel(),
}


@pytest.mark.parametrize("way", [*MOVERS, *CURES])
def test_torch_moves_the_output_and_reads_all_of_it_or_the_written_part(fault, way):
    out = torch.empty(16)  # related
    twos[(1,)](out, 9)
    moved = MOVERS[way](out) if way in MOVERS else out
    kept = moved if fault else CURES.get(way, CURES["slice"])(moved)
    assert kept.sum().item() == 18 or fault  # related


@triton.jit
def bounds(out_ptr, n):
    tl.store(out_ptr + tl.program_id(0) + 1, n)  # finds: unwritten-output


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
def test_the_first_offset_is_left_to_torch(fault, dtype):
    out = torch.empty(4, dtype=dtype)  # related
    bounds[(3,)](out, 5)
    if not fault:
        out[0] = 0
    with suppress(AssertionError):
        torch.testing.assert_close(out, torch.tensor([0, 5, 5, 5], dtype=dtype))  # related


@triton.jit
def gradient(out_ptr, n, FAULT: tl.constexpr):
    lanes = tl.arange(0, 8)
    tl.store(out_ptr + lanes, lanes < n, mask=lanes < (n if FAULT else 8))  # finds: unwritten-output


class FirstFew(torch.autograd.Function):
    @staticmethod
    def forward(context, x, fault):
        context.fault = fault
        return x[:5].sum()

    @staticmethod
    def backward(context, upstream):
        out = upstream.new_empty(8)  # related
        gradient[(1,)](out, 5, context.fault)
        return out, None


def test_a_gradient_that_is_left_unwritten_for_padding(fault):
    x = torch.ones(8, requires_grad=True)
    FirstFew.apply(x, fault).backward()
    assert x.grad.sum().item() == 5 or fault  # related


@triton.jit
def half(out_ptr, start):
    tl.store(out_ptr + start + tl.arange(0, 4), 3)  # finds: unwritten-output


def test_two_launches_share_an_output(fault):
    for last in (False, False, True):
        out = torch.empty(8)  # related
        half[(1,)](out, 0)
        half[(1,)](out, 0 if fault and last else 4)
        assert out.sum().item() == 24 or fault  # related
