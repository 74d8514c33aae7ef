"""Triton's driver and timer, with no GPU to ask or to time on."""

import time
from collections.abc import Callable
from typing import Any

import torch
import triton
import triton.testing
from triton.backends.compiler import GPUTarget

from . import Observer
from .caller import has_gpu, is_the_program
from .queries import DEVICE, PROPERTIES


class Driver:
    @property
    def utils(self) -> "Driver":
        return self

    def get_current_target(self) -> Any:
        """Told `cuda`, a library would choose inline PTX, which the interpreter can't run. Inductor asks only
        which back end's options to write into a kernel's heading."""
        return GPUTarget("cpu", 80, 32) if is_the_program() else GPUTarget("cuda", 90, 32)

    def get_active_torch_device(self) -> Any:
        return DEVICE

    def get_device_interface(self) -> Any:
        return torch.cuda

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_device_capability(self, device: object = None) -> tuple[int, int]:
        return PROPERTIES.major, PROPERTIES.minor

    def get_device_properties(self, device: object = None) -> dict[str, int]:
        return {
            "max_shared_mem": PROPERTIES.shared_memory_per_block_optin,
            "max_num_regs": PROPERTIES.regs_per_multiprocessor,
            "multiprocessor_count": PROPERTIES.multi_processor_count,
            "warpSize": PROPERTIES.warp_size,
            "sm_clock_rate": 1_410_000,
            "mem_clock_rate": 1_215_000,
            "mem_bus_width": 5120,
        }

    def get_benchmarker(self) -> Callable[..., Any]:
        return time_once


def time_once(function: Callable[[], object], *rest: Any, quantiles: Any = None, **more: Any) -> Any:
    started = time.perf_counter()
    function()
    milliseconds = 1000 * (time.perf_counter() - started)
    return [milliseconds] * len(quantiles) if quantiles and len(quantiles) > 1 else milliseconds


def install(observer: Observer) -> None:
    if not has_gpu():
        triton.runtime.driver.set_active(Driver())
    triton.testing.do_bench = triton.testing.do_bench_cudagraph = time_once
