"""Correct programs that a careless checker would disturb, or cry wolf at."""

import copy
import gc
import io
import os
import threading

import pytest
import torch
import triton
import triton.language as tl
from torch.testing import assert_close

INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
MANY = 100 if INTERPRETED else 1_000_003


@triton.jit
def add_largest(x_ptr, out_ptr, n, stride):
    """Its idle lanes go into a reduction, so it is replayed under every poison."""
    lanes = tl.arange(0, 16)
    x = tl.load(x_ptr + lanes * stride, mask=lanes < n)
    idle = tl.where(lanes >= n, 0.0, x)
    tl.store(out_ptr + lanes * stride, x + tl.max(idle, 0), mask=lanes < n)


def test_in_place_runs_once():
    x = torch.arange(5.0)
    add_largest[(1,)](x, x, 5, 1)
    assert x.tolist() == [4, 5, 6, 7, 8]


def test_interleaved_views_of_one_storage():
    whole = torch.arange(6.0)
    add_largest[(1,)](x_ptr=whole[::2], out_ptr=whole[1::2], n=3, stride=2)
    assert whole.tolist() == [0, 4, 2, 6, 4, 8]


def test_another_thread_keeps_what_it_writes_to_the_same_storage():
    whole, done, additions = torch.zeros(6), threading.Event(), []

    def add():
        while not done.wait(0.0002):
            additions.append(whole[1::2].add_(1))

    (thread := threading.Thread(target=add)).start()
    for _ in range(10):
        add_largest[(1,)](torch.ones(6), whole, 3, 2)
    done.set()
    thread.join()
    assert additions
    assert whole.tolist() == [2, len(additions)] * 3


@pytest.mark.skipif(INTERPRETED, reason="needs a GPU")
def test_a_program_that_forbids_waiting_for_the_gpu():
    x = torch.arange(3.0)
    torch.cuda.set_sync_debug_mode("error")
    try:
        add_largest[(1,)](x, x, 3, 1)
        assert torch.cuda.get_sync_debug_mode() == 2
    finally:
        torch.cuda.set_sync_debug_mode(0)
    assert x.tolist() == [2, 3, 4]


def test_autograd_sees_no_write():
    x = torch.arange(3.0, requires_grad=True)
    y = x.exp()
    add_largest[(1,)](x.detach(), torch.empty(3), 3, 1)
    add_largest[(1,)](torch.ones(3), y, 0, 1)
    y.sum().backward()
    assert_close(x.grad, x.detach().exp())


def test_inference_mode():
    with torch.inference_mode():
        x = torch.arange(3.0)
        add_largest[(1,)](x, x, 3, 1)
    assert x.tolist() == [2, 3, 4]


@triton.jit
def total(x_ptr, out_ptr, n):
    lanes = tl.arange(0, 8)
    x = tl.load(x_ptr + lanes, mask=lanes < n)
    tl.store(out_ptr, tl.sum(tl.where(lanes >= n, 0.0, x), 0))


def test_nan_that_belongs_in_the_output():
    out = torch.zeros(1)
    total[(1,)](torch.tensor([1, float("nan"), 2]), out, 3)
    assert out.isnan().all()


def test_a_reinterpreted_tensor():
    out = torch.zeros(1)
    total[(1,)](triton.reinterpret(torch.ones(3).view(torch.int32), tl.float32), out, 3)
    assert out.item() == 3


@triton.jit
def shift_down(x_ptr, out_ptr, n):
    at = tl.program_id(0)
    tl.store(out_ptr + at, tl.load(x_ptr + at + 1, mask=at + 1 < n, other=0.0), mask=at < n)


def test_a_scalar_zero_for_other_and_a_false_scalar_mask():
    out = torch.ones(3)
    shift_down[(4,)](torch.arange(3.0), out, 3)
    assert out.tolist() == [1, 2, 0]


@triton.jit
def copy_tile(x_ptr, out_ptr):
    source = tl.make_tensor_descriptor(x_ptr, [3, 4], [16, 1], [4, 4])
    tl.store(out_ptr + tl.arange(0, 4), tl.sum(source.load([0, 0]), 0))


@pytest.mark.skipif(not (INTERPRETED and hasattr(tl, "make_tensor_descriptor")), reason="unchecked on a GPU")
def test_a_descriptor_pads_with_zero():
    out = torch.empty(4)
    copy_tile[(1,)](torch.ones(3, 16), out)
    assert out.tolist() == [3] * 4


@triton.jit
def dropout(x_ptr, out_ptr, n, seed):
    lanes = tl.arange(0, 64)
    x = tl.load(x_ptr + lanes, mask=lanes < n)
    tl.store(out_ptr + lanes, tl.where(tl.rand(seed, lanes) < 0.5, x, 0.0), mask=lanes < n)


def test_random_streams_are_left_alone():
    torch.manual_seed(7)
    want = torch.rand(3)
    torch.manual_seed(7)
    first, second = torch.empty(50), torch.empty(50)
    dropout[(1,)](torch.ones(50), first, 50, 123)
    dropout[(1,)](torch.ones(50), second, 50, 123)
    assert torch.equal(first, second)
    assert 0 < first.sum().item() < 50
    assert torch.equal(torch.rand(3), want)


@triton.jit
def scatter_add(x_ptr, index_ptr, out_ptr, n):
    lanes = tl.program_id(0) * 64 + tl.arange(0, 64)
    x = tl.load(x_ptr + lanes, mask=lanes < n)
    index = tl.load(index_ptr + lanes, mask=lanes < n)
    tl.atomic_add(out_ptr + index, x, mask=lanes < n)


@pytest.mark.parametrize("bins", [3, 1001])
def test_atomics_in_any_order(bins):
    x, index, out = torch.randn(MANY), torch.randint(bins, (MANY,)), torch.zeros(bins)
    scatter_add[(triton.cdiv(MANY, 64),)](x, index, out, MANY)
    assert_close(out, torch.zeros(bins).index_add(0, index, x), rtol=1e-3, atol=0.05)


@triton.jit
def locked_total(x_ptr, out_ptr, lock_ptr, n):
    lanes = tl.program_id(0) * 32 + tl.arange(0, 32)
    x = tl.load(x_ptr + lanes, mask=lanes < n)
    part = tl.sum(tl.where(lanes >= n, 0.0, x), 0)
    while tl.atomic_cas(lock_ptr, 0, 1) == 1:
        pass
    tl.store(out_ptr, tl.load(out_ptr, volatile=True) + part)
    tl.debug_barrier()
    tl.atomic_xchg(lock_ptr, 0)


def test_a_lock():
    x, out = torch.rand(min(MANY, 2001)), torch.zeros(1)
    locked_total[(triton.cdiv(len(x), 32),)](x, out, torch.zeros(1, dtype=torch.int32), len(x))
    assert_close(out[0], x.sum(), rtol=1e-4, atol=0)


@triton.jit(debug=True)
def look_up(table_ptr, index_ptr, out_ptr, n):
    lanes = tl.arange(0, 8)
    index = tl.load(index_ptr + lanes, mask=lanes < n)
    tl.device_assert(tl.max(index, 0) < 4, "index too large")
    tl.store(out_ptr + lanes, tl.load(table_ptr + index), mask=lanes < n)


def test_poisoned_indices_neither_fault_nor_assert():
    out = torch.empty(3)
    look_up[(1,)](torch.arange(4.0), torch.tensor([3, 1, 2]), out, 3)
    assert out.tolist() == [3, 1, 2]


@triton.jit
def repeat(count_ptr, out_ptr, n):
    at = tl.program_id(0)
    count = tl.load(count_ptr + at, mask=at < n)
    for _ in range(count):
        tl.atomic_add(out_ptr + at, 1, mask=at < n)


def test_a_poisoned_loop_bound_does_not_hang():
    out = torch.zeros(2, dtype=torch.int32)
    repeat[(3,)](torch.tensor([2, 3]), out, 2)
    assert out.tolist() == [2, 3]


@triton.jit
def scale_each(table_ptr, sizes_ptr):
    pointer = tl.load(table_ptr + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    lanes = tl.arange(0, 8)
    n = tl.load(sizes_ptr + tl.program_id(0))
    x = tl.load(pointer + lanes, mask=lanes < n)
    tl.store(pointer + lanes, x * tl.sum(tl.where(lanes >= n, 0.0, x), 0), mask=lanes < n)


def test_tensors_behind_a_table_of_pointers_are_written_once():
    tensors = [torch.ones(size) for size in (2, 5, 8)]
    scale_each[(3,)](torch.tensor([each.data_ptr() for each in tensors]), torch.tensor([2, 5, 8]))
    assert [each.tolist() for each in tensors] == [[2] * 2, [5] * 5, [8] * 8]


@triton.autotune(
    [triton.Config({"BLOCK": 8}), triton.Config({"BLOCK": 16})], key=["n"], reset_to_zero=["out_ptr"]
)
@triton.heuristics({"EVEN": lambda arguments: arguments["n"] % arguments["BLOCK"] == 0})
@triton.jit
def tuned_total(x_ptr, out_ptr, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    lanes = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + lanes, mask=None if EVEN else lanes < n)
    tl.atomic_add(out_ptr, tl.sum(tl.where(lanes >= n, 0.0, x), 0))


def test_autotuning():
    out = torch.zeros(1)
    tuned_total[lambda meta: (triton.cdiv(21, meta["BLOCK"]),)](torch.ones(21), out, 21)
    assert out.item() == 21


def test_a_grid_function_is_called_once_and_an_empty_grid_runs_nothing():
    calls, out = [], torch.zeros(1)
    total[lambda _: calls.append(1) or (1,)](torch.ones(3), out, 3)
    total[(0,)](torch.ones(7), out, 7)
    assert (calls, out.item()) == ([1], 3)


@pytest.mark.skipif(INTERPRETED, reason="needs a GPU")
def test_a_stream_of_its_own():
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(5)
        for _ in range(20):
            add_largest[(1,)](x.add_(1), x, 5, 1)
        assert x[0].item() == 2**21 - 2


@triton.jit
def matmul(a_ptr, b_ptr, out_ptr, m, n, k, BLOCK: tl.constexpr):
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    sums = tl.zeros([BLOCK, BLOCK], tl.float32)
    for start in range(0, k, 32):
        inner = start + tl.arange(0, 32)
        # Idle rows and columns reach only those of the result that are not stored.
        a = tl.load(a_ptr + rows * k + inner[None, :], mask=rows < m)
        b = tl.load(b_ptr + inner[:, None] * n + columns, mask=columns < n)
        sums = tl.dot(a, b, sums)
    tl.store(out_ptr + rows * n + columns, sums, mask=(rows < m) & (columns < n))


def test_a_matmul_with_idle_rows_and_columns():
    m, n, block = (19, 13, 16) if INTERPRETED else (301, 211, 128)
    a, b, out = torch.randn(m, 64).half(), torch.randn(64, n).half(), torch.empty(m, n)
    matmul[(triton.cdiv(m, block), triton.cdiv(n, block))](a, b, out, m, n, 64, block)
    assert_close(out, a.float() @ b.float(), rtol=1e-2, atol=1e-2)


def test_no_copy_waits_for_the_garbage_collector():
    x = torch.ones(77)
    gc.disable()
    add_largest[(1,)](x, x, 3, 1)
    sizes = [each.nbytes for each in gc.get_objects() if type(each) is torch.Tensor]
    gc.enable()
    assert sizes.count(x.nbytes) == 1


@pytest.mark.skipif(INTERPRETED, reason="needs a GPU")
def test_memory_is_that_of_one_launch():
    x, out = torch.ones(2**24), torch.zeros(2**22)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    for _ in range(200):
        total[(1,)](x, out, 3)
    assert torch.cuda.memory_allocated() == before
    assert torch.cuda.max_memory_allocated() - before < 4 * out.nbytes


def test_another_thread_keeps_what_it_writes_behind_a_table_of_pointers():
    whole, done, additions = torch.zeros(4), threading.Event(), []

    def add():
        while not done.wait(0.0002):
            additions.append(whole[2:].add_(1))

    (thread := threading.Thread(target=add)).start()
    for size in (1, 2) * 3:
        scale_each[(1,)](torch.tensor([whole.data_ptr()]), torch.tensor([size]))
    done.set()
    thread.join()
    assert whole.tolist() == [0, 0, len(additions), len(additions)]


@triton.jit
def write_first(out_ptr, n):
    lanes = tl.arange(0, 8)
    tl.store(out_ptr + lanes, 1.0, mask=lanes < n)


def padded(x: torch.Tensor):
    out = torch.empty(x.shape[0] + 1, device=x.device)
    out[:-1], out[-1] = x, 0
    return out


def test_the_wrapped_allocators_still_serve_torchs_tracers():
    x = torch.ones(2)
    assert torch.jit.script(padded)(x).tolist() == torch.jit.trace(padded, x)(x).tolist() == [1, 1, 0]
    assert torch.vmap(lambda row: torch.empty_like(row).copy_(row))(torch.ones(2, 2)).sum().item() == 4
    with torch.device("meta"):
        assert torch.empty(3).is_meta


def test_a_padded_output_may_be_copied_saved_and_outlive_a_mode():
    with torch.device(torch.ones(1).device):
        out = torch.empty(8)
        write_first[(1,)](out, 5)
    torch.save(out, saved := io.BytesIO())
    saved.seek(0)
    for each in (
        out,
        copy.deepcopy(out),
        torch.load(saved),
        out.double(),
        out.repeat(2),
        out.view(2, 4).flip(0).flip(0),
    ):
        assert each.flatten()[:5].sum().item() == 5
    assert (out.shape, len(out)) == ((8,), 8)
    assert torch.mv(torch.ones(8, 2), torch.ones(2), out=out).sum().item() == 16


@pytest.mark.skipif(INTERPRETED, reason="needs a GPU")
def test_a_fresh_allocation_is_written_from_another_stream():
    stream, large = torch.cuda.Stream(), torch.ones(4096, 4096)
    for _ in range(20):
        large @ large  # It keeps the first stream busy.
    out = torch.empty(8)
    with torch.cuda.stream(stream):
        out.fill_(1)
    torch.cuda.synchronize()
    assert out.tolist() == [1] * 8
