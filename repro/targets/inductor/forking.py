"""Inductor's start-up, done once ahead of the forks. It must not touch a GPU, or no fork could use it."""

import importlib
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from ..cuda import hash_triton_once

CACHE = "TORCHINDUCTOR_CACHE_DIR"
COMPILER_MODULES = (
    "torch._dynamo",
    "torch._inductor.compile_fx",
    "torch._inductor.codegen.cuda_combined_scheduling",
    "torch._inductor.codegen.wrapper",
    "torch._inductor.runtime.triton_heuristics",
    "triton.compiler.code_generator",
)


def in_a_fork(question: Callable[[], str | None]) -> str:
    """The answer, with all that asking did left behind. Empty if there is none, or if asking went wrong."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.write(writer, (question() or "").encode())
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    return answer


def import_compiler_if_harmless(device: str) -> None:
    """It saves each fork seconds. It is rehearsed, as some releases reach for the GPU when imported."""
    import torch

    def rehearse() -> str:
        _import_compiler()
        return in_a_fork(lambda: torch.empty(1, device=device).device.type)

    # Makes `torch.cuda.is_available()` ask the management library, which leaves the driver alone.
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
    if in_a_fork(rehearse):
        _import_compiler()
    hash_triton_once()


def import_cpu_compiler() -> None:
    """Imports Inductor, and lets it probe which vector instructions the C++ compiler supports."""
    if os.environ.get("TORCHINDUCTOR_COMPILE_THREADS") != "1":
        raise RuntimeError("a pool of compile workers would not survive a fork")
    for module in ("torch._inductor.compile_fx", "torch._inductor.codegen.cpp"):
        importlib.import_module(module)
    importlib.import_module("torch._inductor.codecache").torch_key()
    # The probes depend only on torch and the compiler, so they go where the servers of this torch share them.
    own, shared = os.environ[CACHE], str(Path(tempfile.gettempdir(), "vector-probes"))
    os.environ[CACHE] = shared
    try:
        importlib.import_module("torch._inductor.cpu_vec_isa").valid_vec_isa_list()
    finally:
        os.environ[CACHE] = own
    shutil.copytree(shared, own, dirs_exist_ok=True)
    if importlib.import_module("torch._inductor.codecache").cache_dir() != own:
        raise RuntimeError("this release remembers its cache folder, so forks would share it")


def _import_compiler() -> None:
    for module in COMPILER_MODULES:
        importlib.import_module(module)
    importlib.import_module("torch._inductor.codecache").torch_key()  # A hash of its sources, for cache keys.
