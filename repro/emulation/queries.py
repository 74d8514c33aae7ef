"""What `torch.cuda` and `torch.accelerator` tell the program.

The device is an A100: it has bfloat16, and libraries don't try Hopper's instructions on it.
"""

import contextlib
import time
from types import SimpleNamespace
from typing import Any

import torch

from . import Observer
from .caller import has_gpu, show_the_program

DEVICE = torch.device("cuda", 0)
PROPERTIES = SimpleNamespace(
    name="NVIDIA A100 (emulated)",
    major=8,
    minor=0,
    multi_processor_count=108,
    max_threads_per_multi_processor=2048,
    max_threads_per_block=1024,
    regs_per_multiprocessor=65536,
    warp_size=32,
    total_memory=40 * 2**30,
    L2_cache_size=40 * 2**20,
    shared_memory_per_block=49152,
    shared_memory_per_block_optin=166912,
    shared_memory_per_multiprocessor=167936,
    gcnArchName="NVIDIA A100 (emulated)",
    is_integrated=0,
)


def _gives(value: Any) -> Any:
    return lambda *args, **kwargs: value


class Event:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.record()

    def record(self, stream: object = None) -> None:
        self._time = time.perf_counter()

    def elapsed_time(self, end: "Event") -> float:
        return 1000 * (end._time - self._time)

    wait = synchronize = _gives(None)
    query = _gives(True)


class Scope(contextlib.nullcontext):  # type: ignore[type-arg]
    """Of a device or a stream."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(self)


class Stream(Scope):
    """Work runs at once, so there is never anything to wait for."""

    device, device_index, cuda_stream = DEVICE, 0, 0
    wait_stream = wait_event = synchronize = _gives(None)
    query = _gives(True)

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record()
        return event


class _LikeGenerator(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, torch._C.Generator)


class Generator(metaclass=_LikeGenerator):
    def __new__(cls, device: Any = "cpu") -> Any:
        return torch._C.Generator()


_NOTHING_TO_DO = (
    *("init", "set_device", "set_device_index", "set_stream", "synchronize", "empty_cache", "ipc_collect"),
    *("reset_peak_memory_stats", "reset_max_memory_allocated", "reset_accumulated_memory_stats"),
)
_NO_MEMORY = ("memory_allocated", "max_memory_allocated", "memory_reserved", "max_memory_reserved")
CUDA = {
    **dict.fromkeys(_NOTHING_TO_DO, _gives(None)),
    **dict.fromkeys((*_NO_MEMORY, "current_device", "current_device_index"), _gives(0)),
    **dict.fromkeys(
        ("is_available", "is_initialized", "is_bf16_supported", "is_tf32_supported"), _gives(True)
    ),
    **dict.fromkeys(("current_stream", "default_stream"), _gives(Stream())),
    **dict.fromkeys(("device", "device_of", "device_index", "stream"), Scope),
    **dict.fromkeys(
        ("manual_seed", "manual_seed_all"), lambda seed: torch.default_generator.manual_seed(seed)
    ),
    "Event": Event,
    "Stream": Stream,
    "current_accelerator": _gives(torch.device("cuda")),
    "default_generators": (torch.default_generator,),
    "device_count": _gives(1),
    "get_arch_list": _gives(["sm_80"]),
    "get_device_capability": _gives((PROPERTIES.major, PROPERTIES.minor)),
    "get_device_name": _gives(PROPERTIES.name),
    "get_device_properties": _gives(PROPERTIES),
    "get_rng_state": lambda device=None: torch.get_rng_state(),
    "set_rng_state": lambda state, device=None: torch.set_rng_state(state),
    "is_current_stream_capturing": _gives(False),
    "mem_get_info": _gives((PROPERTIES.total_memory,) * 2),
}


def install(observer: Observer) -> None:
    if has_gpu():
        return
    show_the_program(torch.cuda, CUDA)
    show_the_program(
        torch.cuda.nvtx, dict.fromkeys(("range_push", "range_pop", "mark"), _gives(0)) | {"range": Scope}
    )
    show_the_program(torch.version, {"cuda": torch.version.cuda or "12.8"})
    show_the_program(torch, {"Generator": Generator})
    vars(torch.cpu).setdefault("device", Scope)  # For a library that takes its device from Triton's target.
    if hasattr(torch, "accelerator"):
        show_the_program(torch.accelerator, CUDA)
