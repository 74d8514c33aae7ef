"""What programs do with a CUDA device."""

import copy
import threading

import numpy
import pytest
import torch
import triton
import triton.language as tl

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@triton.jit
def double(x_ptr, n, BLOCK: tl.constexpr):
    lanes = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x_ptr + lanes, 2 * tl.load(x_ptr + lanes, lanes < n, 0), lanes < n)


def doubled(x):
    assert x.is_cuda and x.device.type == "cuda"
    with torch.cuda.device(x.device):
        double[(1,)](x, x.numel(), 8)
    return x


@pytest.mark.parametrize(
    "move",
    [
        lambda x: x.cuda(),
        lambda x: x.cuda(0, non_blocking=True),
        lambda x: x.to(0),
        lambda x: x.to("cuda:0", torch.float32),
        lambda x: x.to(device=torch.device("cuda")),
        lambda x: x.pin_memory().to(triton.runtime.driver.active.get_active_torch_device()),
        lambda x: torch.as_tensor(x, device="cuda"),
        lambda x: torch.from_numpy(x.numpy()).cuda(),
    ],
)
def test_moving_a_tensor_copies_it_once(move):
    host = torch.ones(3)
    moved = doubled(move(host))
    assert (host.tolist(), moved.tolist(), host.is_cuda) == ([1, 1, 1], [2, 2, 2], False)
    assert moved.to(moved.device) is moved
    back = moved.cpu()
    doubled(moved)
    assert (back.device.type, numpy.sum(back.numpy())) == ("cpu", 6)


def test_modules_generators_and_the_default_device():
    layer = copy.deepcopy(torch.nn.Linear(2, 2).to("cuda"))
    noise = torch.randn(2, device="cuda", generator=torch.Generator("cuda").manual_seed(1))
    with torch.autocast("cuda", torch.bfloat16):
        assert layer(noise).dtype == torch.bfloat16
    layer(noise).sum().backward()
    torch.optim.AdamW(layer.parameters()).step()
    assert layer.weight.grad.is_cuda and not layer.cpu().weight.is_cuda
    with torch.device("cuda"):
        assert doubled(torch.ones(1)).item() == 2
    torch.set_default_device("cuda")
    assert doubled(torch.ones(1)).item() == 2
    torch.set_default_device(None)
    assert not torch.ones(1).is_cuda


def test_queries_streams_and_timers():
    assert torch.cuda.get_device_capability() >= (8, 0) and torch.version.cuda
    assert torch.cuda.get_device_properties("cuda").multi_processor_count > 0
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    with torch.cuda.stream(torch.cuda.Stream()):
        start.record()
        x = doubled(torch.ones(2, device="cuda"))
        end.record()
    torch.cuda.synchronize()
    assert start.elapsed_time(end) > 0 and triton.testing.do_bench(lambda: doubled(x)) > 0


def test_a_test_can_still_patch_a_query(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert not torch.cuda.is_available()
    monkeypatch.undo()
    assert torch.cuda.is_available()


def test_backward_passes_threads_and_custom_operators():
    class Twice(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return doubled(x.clone())

        @staticmethod
        def backward(context, gradient):
            return doubled(gradient.contiguous()) + torch.zeros(2, device="cuda")

    @torch.library.custom_op("emulated::twice", mutates_args=(), device_types="cuda")
    def twice(x: torch.Tensor) -> torch.Tensor:
        return doubled(x + torch.zeros(2, device="cuda"))

    x = torch.ones(2, device="cuda", requires_grad=True)
    Twice.apply(x).sum().backward()
    results = [x.grad, twice(x.detach())]
    thread = threading.Thread(target=lambda: results.append(doubled(torch.ones(2, device="cuda"))))
    thread.start()
    thread.join()
    assert [each.tolist() for each in results] == [[2, 2]] * 3


@pytest.mark.filterwarnings("ignore:Warning only once")
def test_kernels_registered_for_cuda_are_reached_by_its_tensors_alone():
    own, aten = torch.library.Library("emulated", "FRAGMENT"), torch.library.Library("aten", "IMPL")
    own.define("again(Tensor x) -> Tensor")
    own.impl("again", lambda x: doubled(x.clone()), "CUDA")
    aten.impl("neg", lambda x: doubled(x.clone()), "CUDA")
    x = torch.ones(1, device="cuda")
    assert (torch.ops.emulated.again(x).item(), (-x).item(), (-x.cpu()).item()) == (2, 2, -1)
    aten._destroy()
    assert (-x).item() == -1


def test_a_compiled_function_can_name_the_device():
    @torch.compile(fullgraph=True)
    def shifted(x):
        return x + torch.arange(3, device="cuda") + torch.ones(3).cuda() + torch.ones(3, device=x.device)

    assert doubled(shifted(torch.ones(3, device="cuda"))).tolist() == [6, 8, 10]
