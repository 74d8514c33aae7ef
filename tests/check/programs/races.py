"""A faulty twin's result depends on the order of its programs, so only the correct twin asserts it."""

import pytest
import torch
import triton
import triton.language as tl


@triton.jit
def total(x_ptr, out_ptr, FAULT: tl.constexpr):
    part = tl.sum(tl.load(x_ptr + tl.program_id(0) * 8 + tl.arange(0, 8)), 0)
    if FAULT:
        tl.store(out_ptr, tl.load(out_ptr) + part)  # finds: race
    else:
        tl.atomic_add(out_ptr, part)


@pytest.mark.parametrize("values", ["ones", "arange"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.int32])
def test_lost_update(fault, values, dtype):
    x, out = getattr(torch, values)(32, dtype=dtype), torch.zeros(1, dtype=dtype)
    total[(4,)](x, out, fault)
    assert fault or out.item() == x.sum().item()


@triton.jit
def largest(x_ptr, out_ptr, FAULT: tl.constexpr):
    x = tl.load(x_ptr + tl.program_id(0))
    if FAULT:
        tl.store(out_ptr, tl.maximum(tl.load(out_ptr), x))  # finds: race
    else:
        tl.atomic_max(out_ptr, x)


def test_running_maximum(fault):
    out = torch.zeros(1)
    largest[(3,)](torch.tensor([2.0, 7.0, 5.0]), out, fault)
    assert fault or out.item() == 7


@triton.jit
def row_numbers(out_ptr, width, FAULT: tl.constexpr):
    row, lanes = tl.program_id(0), tl.arange(0, 8)
    mask = (row * width + lanes < 3 * width) if FAULT else lanes < width
    tl.store(out_ptr + row * width + lanes, row + 1, mask=mask)  # finds: race


@pytest.mark.parametrize("dtype", [torch.float16, torch.int8, torch.int64])
def test_block_that_spills_into_the_next_row(fault, dtype):
    out = torch.zeros(3, 5, dtype=dtype)
    row_numbers[(3,)](out, 5, fault)
    assert fault or out[:, 0].tolist() == [1, 2, 3]


@triton.jit
def tile_sums(x_ptr, out_ptr, FAULT: tl.constexpr):
    row, tile, head = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    at = (head * tl.num_programs(0) + row) * tl.num_programs(1) + tile
    part = tl.sum(tl.load(x_ptr + at * 4 + tl.arange(0, 4)), 0)
    tl.store(out_ptr + (at % 6 if FAULT else at), part)  # finds: race


def test_an_axis_of_the_grid_is_left_out_of_the_index(fault):
    x, out = torch.arange(48.0), torch.zeros(12)
    tile_sums[(3, 2, 2)](x, out, fault)
    assert fault or torch.equal(out, x.view(12, 4).sum(1))


@triton.jit
def smooth(x_ptr, out_ptr, n):
    lanes = tl.program_id(0) * 4 + tl.arange(0, 4)
    own = tl.load(x_ptr + lanes)
    right = tl.load(x_ptr + lanes + 4, mask=lanes + 4 < n, other=0.0)  # related
    tl.store(out_ptr + lanes, own + right)  # finds: race


def test_stencil_in_place(fault):
    x = torch.arange(12.0)
    smooth[(3,)](x, x if fault else torch.empty(12), 12)


@triton.jit
def chain(carry_ptr, out_ptr):
    at = tl.program_id(0)
    earlier = tl.load(carry_ptr + at - 1, mask=at > 0, other=0.0)  # related
    tl.store(out_ptr + at, earlier + 1)  # finds: race


def test_a_program_reads_what_the_one_before_it_wrote(fault):
    carry = torch.zeros(4)
    chain[(4,)](carry, carry if fault else torch.zeros(4))


@triton.jit
def two_steps(x_ptr, scratch_ptr, out_ptr, FIRST: tl.constexpr, SECOND: tl.constexpr):
    at = tl.program_id(0)
    if FIRST:
        tl.store(scratch_ptr + at, tl.load(x_ptr + at) * 2)  # finds: race
    if SECOND:
        lanes = tl.arange(0, 4)
        earlier = tl.load(scratch_ptr + lanes, mask=(lanes < at) & (at == 3), other=0.0)  # related
        tl.store(out_ptr, tl.sum(earlier, 0), mask=at == 3)


def test_the_last_program_is_taken_to_run_last(fault):
    x, scratch, out = torch.ones(4), torch.empty(4), torch.zeros(1)
    for steps in [(True, True)] if fault else [(True, False), (False, True)]:
        two_steps[(4,)](x, scratch, out, *steps)
    assert fault or out.item() == 6


@triton.jit
def count_up(out_ptr, FAULT: tl.constexpr):
    if FAULT:
        tl.store(out_ptr, 0, mask=tl.program_id(0) == 0)  # finds: race
    tl.atomic_add(out_ptr, 1)  # related


def test_the_first_program_zeroes_the_accumulator(fault):
    out = torch.zeros(1, dtype=torch.int32)
    count_up[(5,)](out, fault)
    assert fault or out.item() == 5


@triton.jit
def scatter(x_ptr, index_ptr, out_ptr):
    at = tl.program_id(0)
    tl.store(out_ptr + tl.load(index_ptr + at), tl.load(x_ptr + at))  # finds: race


def test_repeated_index_with_other_values_only_in_a_late_launch(fault):
    index, out = torch.tensor([0, 1, 0, 1, 2, 2]), torch.zeros(3)
    for last in (3.0, 4.0 if fault else 3.0):
        scatter[(6,)](torch.tensor([1, 2, 1, 2, 3, last]), index, out)


@triton.jit
def normalise(x_ptr, out_ptr, scale_ptr, FAULT: tl.constexpr):
    lanes = tl.program_id(1) * 4 + tl.arange(0, 4)
    row = x_ptr + tl.program_id(0) * 8
    scale = tl.max(tl.load(row + (lanes if FAULT else tl.arange(0, 8))), 0)
    tl.store(out_ptr + tl.program_id(0) * 8 + lanes, tl.load(row + lanes) / scale)
    tl.store(scale_ptr + tl.program_id(0), scale)  # finds: race


def test_many_programs_store_one_value_or_do_not(fault):
    scale = torch.empty(2)
    normalise[(2, 2)](torch.arange(1.0, 17), torch.empty(16), scale, fault)
    assert fault or scale.tolist() == [8, 16]


@triton.jit
def guarded_sum(x_ptr, out_ptr, lock_ptr, LOCKED: tl.constexpr):
    lanes = tl.arange(0, 4)
    part = tl.load(x_ptr + tl.program_id(0) * 4 + lanes)
    if LOCKED:
        while tl.atomic_cas(lock_ptr, 0, 1) == 1:
            pass
    tl.store(out_ptr + lanes, tl.load(out_ptr + lanes) + part)  # finds: race
    if LOCKED:
        tl.debug_barrier()
        tl.atomic_xchg(lock_ptr, 0)


def test_with_and_without_a_lock(fault):
    out = torch.zeros(4)
    guarded_sum[(3,)](torch.ones(12), out, torch.zeros(1, dtype=torch.int32), not fault)
    assert fault or out.tolist() == [3] * 4


@triton.jit
def unlocking_sum(x_ptr, out_ptr, lock_ptr, FAULT: tl.constexpr):
    while tl.atomic_cas(lock_ptr, 0, 1) == 1:
        pass
    total = tl.load(out_ptr) + tl.load(x_ptr + tl.program_id(0))
    if FAULT:
        tl.atomic_xchg(lock_ptr, 0)
    tl.store(out_ptr, total)  # finds: race, in the interpreter
    if not FAULT:
        tl.debug_barrier()
        tl.atomic_xchg(lock_ptr, 0)


def test_a_lock_that_is_opened_too_soon(fault):
    out = torch.zeros(1)
    unlocking_sum[(3,)](torch.ones(3), out, torch.zeros(1, dtype=torch.int32), fault)
    assert fault or out.item() == 3


@triton.jit
def last_one_sums(x_ptr, parts_ptr, out_ptr, count_ptr, FAULT: tl.constexpr):
    at = tl.program_id(0)
    tl.store(parts_ptr + (at // 2 if FAULT else at), tl.load(x_ptr + at))  # finds: race, in the interpreter
    if tl.atomic_add(count_ptr, 1) == tl.num_programs(0) - 1:
        tl.store(out_ptr, tl.sum(tl.load(parts_ptr + tl.arange(0, 4)), 0))
        tl.store(count_ptr, 0)


def test_the_last_program_to_arrive_adds_the_parts(fault):
    out = torch.zeros(1)
    last_one_sums[(4,)](torch.arange(4.0), torch.zeros(4), out, torch.zeros(1, dtype=torch.int32), fault)
    assert fault or out.item() == 6


@triton.jit
def append(x_ptr, out_ptr, count_ptr, FAULT: tl.constexpr):
    if FAULT:
        tl.store(count_ptr, tl.load(count_ptr) + 1)  # finds: race
    else:
        slot = tl.atomic_add(count_ptr, 1)
        tl.store(out_ptr + slot, tl.load(x_ptr + tl.program_id(0)))


def test_taking_a_slot(fault):
    out = torch.zeros(4)
    append[(4,)](torch.arange(4.0), out, torch.zeros(1, dtype=torch.int32), fault)
    assert fault or sorted(out.tolist()) == [0, 1, 2, 3]


@triton.jit
def peek(x_ptr, FAULT: tl.constexpr):
    at, lanes = tl.program_id(0), tl.arange(0, 4)
    row = tl.load(x_ptr + lanes)  # related
    tl.store(x_ptr + at, 2 * tl.sum(row if FAULT else tl.where(lanes == at, row, 0.0), 0))  # finds: race


def test_what_other_programs_write_is_loaded_and_used_or_dropped(fault):
    x = torch.arange(1.0, 5)
    peek[(4,)](x, fault)
    assert fault or x.tolist() == [2, 4, 6, 8]


@triton.jit
def set_own(x_ptr, FAULT: tl.constexpr):
    lanes = tl.arange(0, 4)
    own = lanes == tl.program_id(0)
    row = tl.where(own, 9.0, tl.load(x_ptr + lanes))
    tl.store(x_ptr + lanes, row, mask=None if FAULT else own)  # finds: race


def test_the_whole_row_is_written_back(fault):
    x = torch.zeros(4)
    set_own[(4,)](x, fault)
    assert fault or x.tolist() == [9] * 4


@triton.jit
def split_matmul(a_ptr, b_ptr, out_ptr, FAULT: tl.constexpr):
    rows, columns = tl.arange(0, 16)[:, None], tl.arange(0, 16)[None, :]
    inner = tl.program_id(0) * 16
    part = tl.dot(
        tl.load(a_ptr + rows * 32 + inner + columns), tl.load(b_ptr + (inner + rows) * 16 + columns)
    )
    if FAULT:
        tl.store(out_ptr + rows * 16 + columns, part)  # finds: race
    else:
        tl.atomic_add(out_ptr + rows * 16 + columns, part)


def test_split_k(fault):
    a, b, out = torch.randn(16, 32).half(), torch.randn(32, 16).half(), torch.zeros(16, 16)
    split_matmul[(2,)](a, b, out, fault)
    assert fault or torch.allclose(out, a.float() @ b.float(), atol=0.05)


@triton.jit
def flag_any(x_ptr, flag_ptr, FAULT: tl.constexpr):
    found = tl.load(x_ptr + tl.program_id(0)) > 0
    tl.store(flag_ptr, found, mask=None if FAULT else found)  # finds: race


def test_a_flag_that_is_also_cleared(fault):
    flag = torch.zeros(1, dtype=torch.bool)
    flag_any[(4,)](torch.tensor([1, 0, 1, 0]), flag, fault)
    assert fault or flag.item()


@triton.jit
def reverse(x_ptr, scratch_ptr, out_ptr, FAULT: tl.constexpr):
    lanes = tl.arange(0, 256)
    tl.store(scratch_ptr + lanes, tl.load(x_ptr + lanes))  # finds: race, in the interpreter
    if not FAULT:
        tl.debug_barrier()
    tl.store(out_ptr + lanes, tl.load(scratch_ptr + 255 - lanes))  # related, in the interpreter


def test_lanes_trade_through_memory(fault):
    x, out = torch.arange(256.0), torch.empty(256)
    reverse[(1,)](x, torch.zeros(256), out, fault)
    assert fault or torch.equal(out, x.flip(0))


@triton.jit
def best_but_one(x_ptr, out_ptr, banned, FAULT: tl.constexpr):
    lanes = tl.arange(0, 256)
    if FAULT:
        tl.store(x_ptr + banned, -1.0)  # finds: race, in the interpreter
    else:  # Each lane loads what it stored itself.
        tl.store(x_ptr + lanes, -1.0, mask=lanes == banned)
    tl.store(out_ptr, tl.max(tl.load(x_ptr + lanes), 0))  # related, in the interpreter


def test_one_cell_is_patched_and_the_row_is_loaded(fault):
    out = torch.empty(1)
    best_but_one[(1,)](torch.arange(256.0), out, 255, fault)
    assert fault or out.item() == 254
