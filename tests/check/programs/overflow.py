"""Check these with `--large`. All but the last have tensors far too small for an offset to wrap."""

import pytest
import torch
import triton
import triton.language as tl


@triton.jit
def copy_rows(x_ptr, out_ptr, stride, FAULT: tl.constexpr):
    row = tl.program_id(0) if FAULT else tl.program_id(0).to(tl.int64)
    start = row * stride  # finds: index-overflow
    x = tl.load(x_ptr + start + tl.arange(0, 8))  # related
    tl.store(out_ptr + start + tl.arange(0, 8), x)


def test_row_times_stride(fault):
    copy_rows[(3,)](torch.ones(3, 8), torch.empty(3, 8), 8, fault)


@triton.jit
def fill_rows(out_ptr, stride, FAULT: tl.constexpr):
    if FAULT:  # noqa: SIM108
        start = (tl.program_id(0) * stride).to(tl.int64)  # finds: index-overflow
    else:
        start = tl.program_id(0) * stride.to(tl.int64)
    tl.store(out_ptr + start + tl.arange(0, 8), 1)  # related


def test_a_cast_that_comes_too_late(fault):
    fill_rows[(1,)](torch.empty(1, 8), 8, fault)


@triton.jit
def fill(out_ptr, n, FAULT: tl.constexpr):
    block = tl.program_id(0) if FAULT else tl.program_id(0).to(tl.int64)
    lanes = block * 8 + tl.arange(0, 8)  # finds: index-overflow
    tl.store(out_ptr + lanes, 1, mask=lanes < n)  # related


def test_blocks_of_a_flat_tensor(fault):
    fill[(3,)](torch.empty(21), 21, fault)


@triton.jit
def embed(table_ptr, ids_ptr, out_ptr, width):
    row = tl.program_id(0).to(tl.int64)
    start = tl.load(ids_ptr + row) * width  # finds: index-overflow
    x = tl.load(table_ptr + start + tl.arange(0, 8))  # related
    tl.store(out_ptr + row * width + tl.arange(0, 8), x)


def test_a_loaded_index_of_32_or_64_bits(fault):
    ids = torch.tensor([2, 0], dtype=torch.int32 if fault else torch.int64)
    embed[(2,)](torch.ones(3, 8), ids, torch.empty(2, 8), 8)


@triton.jit
def column_sums(x_ptr, out_ptr, rows, stride, FAULT: tl.constexpr):
    sums = tl.zeros([8], tl.float32)
    for row in range(rows):
        start = row * (stride if FAULT else stride.to(tl.int64))  # finds: index-overflow
        sums += tl.load(x_ptr + start + tl.arange(0, 8))  # related
    tl.store(out_ptr + tl.arange(0, 8), sums)


def test_a_loop_counter(fault):
    out = torch.empty(8)
    column_sums[(1,)](torch.ones(3, 8), out, 3, 8, fault)
    assert out.tolist() == [3] * 8


@triton.jit
def fill_tiles(out_ptr, row_stride, column_stride, tiles, FAULT: tl.constexpr):
    rows = tl.program_id(0) * 4 + tl.arange(0, 4)
    starts = (rows if FAULT else rows.to(tl.int64)) * row_stride  # finds: index-overflow
    for tile in range(tiles):
        columns = (tile * 4 + tl.arange(0, 4)) * column_stride
        tl.store(out_ptr + starts[:, None] + columns[None, :], 1)  # related


def test_only_the_outermost_product_of_the_slowest_axis_is_named(fault):
    out = torch.empty(8, 12)
    fill_tiles[(2,)](out, *out.stride(), 3, fault)
    assert (out == 1).all()


@triton.jit
def row_statistics(x_ptr, out_ptr, stride, FAULT: tl.constexpr):
    row = tl.program_id(0)
    start = (row if FAULT else row.to(tl.int64)) * stride  # finds: index-overflow
    x = tl.load(x_ptr + start + tl.arange(0, 256))  # related
    tl.store(out_ptr + row * 2, tl.sum(x, 0))
    tl.store(out_ptr + row * 2 + 1, tl.max(x, 0))


def test_a_small_output_cannot_wrap_while_its_input_fits_a_gpu(fault):
    row_statistics[(2,)](torch.ones(2, 256), torch.empty(2, 2), 256, fault)


@triton.jit
def fill_heads(out_ptr, WIDTH: tl.constexpr, FAULT: tl.constexpr):
    head = tl.program_id(0) if FAULT else tl.program_id(0) % 4 + tl.program_id(1)
    start = head * WIDTH  # finds: index-overflow
    tl.store(out_ptr + start + tl.arange(0, WIDTH), 1)  # related


def test_a_factor_that_is_bounded_or_is_not(fault):
    fill_heads[(4,)](torch.empty(4, 8), 8, fault)


@triton.jit
def fill_short_rows(out_ptr, WIDTH: tl.constexpr, FAULT: tl.constexpr):
    start = (tl.program_id(0) if FAULT else tl.program_id(0).to(tl.int64)) * WIDTH  # finds: index-overflow
    columns = tl.program_id(1) * 8 + tl.arange(0, 8)
    tl.store(out_ptr + start + columns, 1, mask=columns < WIDTH)  # related


def test_a_row_that_is_shorter_than_its_block(fault):
    fill_short_rows[(3, 1)](torch.empty(3, 5), 5, fault)


@triton.jit
def fill_sequences(out_ptr, length, WIDTH: tl.constexpr, FAULT: tl.constexpr):
    first = tl.program_id(0) * length
    base = out_ptr + (first if FAULT else first.to(tl.int64)) * WIDTH  # finds: index-overflow
    block = tl.make_block_ptr(base, (length, WIDTH), (WIDTH, 1), (0, 0), (4, WIDTH), (1, 0))
    tl.store(block, tl.full([4, WIDTH], 1, tl.float32), boundary_check=(0,))  # related


@pytest.mark.skipif(tuple(map(int, triton.__version__.split(".")[:2])) >= (3, 9), reason="no block pointers")
def test_the_base_of_a_block_pointer(fault):
    fill_sequences[(2,)](torch.empty(2, 3, 8), 3, 8, fault)


@triton.jit
def partial_sums(x_ptr, partial_ptr, rows, stride):
    sums = tl.zeros([8], tl.float32)
    for row in range(tl.program_id(0), rows, tl.num_programs(0)):
        sums += tl.load(x_ptr + row * stride.to(tl.int64) + tl.arange(0, 8))
    start = tl.program_id(0) * stride  # finds: index-overflow
    tl.store(partial_ptr + start + tl.arange(0, 8), sums)  # related


def test_a_buffer_with_a_row_for_each_multiprocessor_does_not_grow(fault):
    programs = 5 if fault else torch.cuda.get_device_properties(0).multi_processor_count
    if not fault and programs.bit_count() == 1:
        pytest.skip("an input may have as many rows")
    partial_sums[(programs,)](torch.ones(5, 8), torch.empty(programs, 8), 5, 8)


@triton.jit
def copy_a_batch(x_ptr, out_ptr, stride, FAULT: tl.constexpr):
    start = tl.program_id(0) * (stride if FAULT else stride.to(tl.int64))  # finds: index-overflow
    x = tl.load(x_ptr + start + tl.arange(0, 8))  # related
    tl.store(out_ptr + start + tl.arange(0, 8), x)


def test_an_input_with_as_many_rows_does_grow(fault):
    rows = torch.cuda.get_device_properties(0).multi_processor_count
    copy_a_batch[(rows,)](torch.ones(rows, 8), torch.empty(rows, 8), 8, fault)


@triton.jit
def first_of_each_row(x_ptr, out_ptr, stride, FAULT: tl.constexpr):
    row = tl.program_id(0) if FAULT else tl.program_id(0).to(tl.int64)
    start = row * stride  # related
    tl.store(out_ptr + row, tl.load(x_ptr + start))  # finds: out-of-bounds-read


def test_an_offset_that_does_wrap(fault):
    x, out = (
        torch.empty(3, 2**30, dtype=torch.int8),
        torch.zeros(3, dtype=torch.int8),
    )  # Its pages stay untouched.
    x[:, 0] = 5
    first_of_each_row[(3,)](x, out, x.stride(0), fault)
    assert out.tolist() == [5, 5, 0 if fault else 5]
