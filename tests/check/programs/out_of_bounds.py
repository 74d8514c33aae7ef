import pytest
import torch
import triton
import triton.language as tl


@triton.jit
def fill(out_ptr, n, FAULT: tl.constexpr):
    lanes = tl.program_id(0) * 8 + tl.arange(0, 8)
    tl.store(out_ptr + lanes, 1, mask=lanes < n + FAULT)  # finds: out-of-bounds-write


@pytest.mark.parametrize("dtype", [torch.float32, torch.int8, torch.bool])
def test_store_one_past_the_end(fault, dtype):
    out = torch.zeros(13, dtype=dtype)
    fill[(2,)](out, 13, int(fault))
    assert out.sum().item() == 13


@triton.jit
def shift(x_ptr, out_ptr, FAULT: tl.constexpr):
    lanes = tl.arange(0, 8)
    x = tl.load(x_ptr + lanes - 1, mask=lanes > -FAULT, other=0.0)  # finds: out-of-bounds-read
    tl.store(out_ptr + lanes, x, mask=lanes > 0)


def test_load_before_the_start_that_is_never_used(fault):
    out = torch.zeros(8)
    shift[(1,)](torch.arange(8.0), out, int(fault))
    assert out.tolist() == [0, 0, 1, 2, 3, 4, 5, 6]


@triton.jit
def double(x_ptr, out_ptr, n, FAULT: tl.constexpr):
    lanes = tl.program_id(0) * 16 + tl.arange(0, 16)
    if FAULT:
        x = tl.load(x_ptr + lanes)  # finds: out-of-bounds-read
        tl.store(out_ptr + lanes, 2 * x)  # finds: out-of-bounds-write
    else:
        tl.store(out_ptr + lanes, 2 * tl.load(x_ptr + lanes, mask=lanes < n), mask=lanes < n)


def test_no_masks(fault):
    out = torch.empty(21)
    double[(2,)](torch.ones(21), out, 21, fault)
    assert (out == 2).all()


@triton.jit
def fill_first(first_ptr, second_ptr, n):
    lanes = tl.arange(0, 16)
    tl.store(first_ptr + lanes, tl.load(second_ptr + 1), mask=lanes < n)  # finds: out-of-bounds-write


def test_overrun_into_another_argument(fault):
    memory = torch.arange(16.0)
    first, second = torch.from_dlpack(memory[:8]), torch.from_dlpack(memory[8:])
    assert first.untyped_storage().nbytes() == 32
    fill_first[(1,)](first, second, 9 if fault else 8)
    assert memory.tolist() == [9] * 8 + list(range(8, 16))


@triton.jit
def gather(x_ptr, index_ptr, out_ptr):
    lanes = tl.arange(0, 4)
    index = tl.load(index_ptr + lanes)
    tl.store(out_ptr + lanes, tl.load(x_ptr + index))  # finds: out-of-bounds-read


@pytest.mark.parametrize("stray", [-1, 5, 2**40])
def test_index_that_is_wrong_only_in_a_late_launch(fault, stray):
    out = torch.empty(4)
    for last in (0, 1, 2, 3, stray if fault else 4):
        gather[(1,)](torch.arange(5.0), torch.tensor([3, 2, 1, last]), out)
    assert out[:3].tolist() == [3, 2, 1]


@triton.jit
def histogram(bin_ptr, counts_ptr, peaks_ptr):
    bins = tl.load(bin_ptr + tl.arange(0, 4))
    tl.atomic_add(counts_ptr + bins, 1)  # finds: out-of-bounds-write
    tl.atomic_max(peaks_ptr + bins, bins.to(tl.float32))  # finds: out-of-bounds-write


def test_atomics(fault):
    counts, peaks = torch.zeros(3, dtype=torch.int32), torch.zeros(3)
    histogram[(1,)](torch.tensor([0, 1, 1, 3 if fault else 2]), counts, peaks)
    assert counts[:2].tolist() == [1, 2]
    assert peaks[:2].tolist() == [0, 1]


@triton.jit
def locked_increment(locks_ptr, out_ptr, lock):
    while tl.atomic_cas(locks_ptr + lock, 0, 1) == 1:  # finds: out-of-bounds-write
        pass
    tl.store(out_ptr, tl.load(out_ptr) + 1)
    tl.atomic_xchg(locks_ptr + lock, 0)  # finds: out-of-bounds-write


def test_lock_past_the_end(fault):
    out = torch.zeros(1)
    for _ in range(2):
        locked_increment[(1,)](torch.zeros(2, dtype=torch.int32), out, 2 if fault else 0)
    assert out.item() == 2


@triton.jit
def sum_rows(x_ptr, out_ptr, rows):
    pointers = x_ptr + tl.arange(0, 4)
    sums = tl.zeros([4], tl.float32)
    for _ in range(rows):
        sums += tl.load(pointers)  # finds: out-of-bounds-read
        pointers += 4
    tl.store(out_ptr + tl.arange(0, 4), sums)


def test_pointer_that_walks_one_row_too_far(fault):
    out = torch.empty(4)
    sum_rows[(1,)](torch.ones(3, 4), out, 4 if fault else 3)


@triton.jit
def fill_tile(out_ptr, rows, CHECKED: tl.constexpr):
    block = tl.make_block_ptr(out_ptr, (rows, 4), (4, 1), (0, 0), (8, 4), (1, 0))
    tl.store(block, tl.full([8, 4], 1, tl.float32), boundary_check=(CHECKED,))  # finds: out-of-bounds-write


@pytest.mark.skipif(tuple(map(int, triton.__version__.split(".")[:2])) >= (3, 9), reason="no block pointers")
def test_block_pointer_checked_on_the_wrong_axis(fault):
    out = torch.zeros(5, 4)
    fill_tile[(1,)](out, 5, int(fault))
    assert (out == 1).all()


@triton.jit
def fill_view(out_ptr, n):
    lanes = tl.arange(0, 16)
    tl.store(out_ptr + lanes - 2, 1.0, mask=lanes < n)  # finds: out-of-bounds-write


def test_a_view_may_reach_its_whole_storage_and_no_further(fault):
    whole = torch.zeros(10)
    fill_view[(1,)](whole[2:5], 11 if fault else 10)
    assert (whole == 1).all()


@triton.jit
def read_words(bytes_ptr, out_ptr):
    words = tl.load(bytes_ptr.to(tl.pointer_type(tl.int32)) + tl.arange(0, 2))  # finds: out-of-bounds-read
    tl.store(out_ptr + tl.arange(0, 2), words)


def test_wide_load_that_straddles_the_end(fault):
    out = torch.empty(2, dtype=torch.int32)
    read_words[(1,)](torch.ones(7 if fault else 8, dtype=torch.uint8), out)
    assert out[0].item() == 0x01010101


@triton.jit
def fill_either(left_ptr, right_ptr, n):
    out_ptr = right_ptr
    if tl.program_id(0) == 0:
        out_ptr = left_ptr
    lanes = tl.arange(0, 8)
    tl.store(out_ptr + lanes, 1.0, mask=lanes < n)  # finds: out-of-bounds-write


def test_pointer_chosen_by_a_branch(fault):
    left, right = torch.zeros(6), torch.zeros(5 if fault else 6)
    fill_either[(2,)](left, right, 6)
    assert (left == 1).all()
    assert (right == 1).all()


@triton.jit
def increment_each(table_ptr, n):
    pointer = tl.load(table_ptr + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    lanes = tl.arange(0, 8)
    x = tl.load(pointer + lanes, mask=lanes < 5)
    tl.store(pointer + lanes, x + 1, mask=lanes < n)  # finds: out-of-bounds-write


def test_table_of_pointers(fault):
    tensors = [torch.zeros(5) for _ in range(3)]
    increment_each[(3,)](torch.tensor([each.data_ptr() for each in tensors]), 6 if fault else 5)
    assert all((each == 1).all() for each in tensors)


@triton.jit
def copy_first(x_ptr, out_ptr):
    tl.store(out_ptr, tl.load(x_ptr))  # finds: out-of-bounds-read


def test_empty_tensor(fault):
    copy_first[(1,)](torch.ones(0 if fault else 1), torch.empty(1))


@triton.autotune(configs=[triton.Config({"BLOCK": 4}), triton.Config({"BLOCK": 16})], key=["n"])
@triton.jit
def tuned_fill(out_ptr, n, BLOCK: tl.constexpr):
    tl.store(out_ptr + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), 1.0)  # finds: out-of-bounds-write


def test_only_one_tuning_configuration_overruns(fault):
    memory = torch.zeros(16)
    n = 12 if fault else 16
    tuned_fill[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](torch.from_dlpack(memory[:n]), n)
    assert memory.sum().item() == n
