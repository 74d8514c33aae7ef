"""Compiles each launch for a GPU that this machine lacks, so that the compiler's errors and its IR show.

The launch's values come from the interpreter. That patches Triton's language, after which nothing would
compile, so it runs in a fork and sends the tensors back.
"""

import functools
import os
import pickle
import sys
import traceback
from collections.abc import Iterator
from typing import Any, NoReturn

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import CompiledKernel
from triton.runtime.jit import JITFunction

from ..meters.kernels import registers_and_spills
from ..patching import wrap
from . import COMPILE_FOR, ONLY_COMPILE, Observer, driver

CANNOT_TELL = 125


class Driver(driver.Driver):
    def get_current_target(self) -> Any:
        backend, arch, warp = os.environ[COMPILE_FOR].split(":")
        return GPUTarget(backend, int(arch) if arch.isdecimal() else arch, int(warp))


def _run(run: Any, kernel: Any, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
    compiled = run(kernel, *args, grid=grid, warmup=True, **kwargs)
    if warmup or ONLY_COMPILE in os.environ:
        return compiled
    memories = [*_memories((*args, *kwargs.values()))]
    sys.stdout.flush()
    ours, theirs = os.pipe()
    if (child := os.fork()) == 0:
        _interpret(kernel, args, kwargs | {"grid": grid}, memories, theirs)
    os.close(theirs)
    with os.fdopen(ours, "rb") as pipe:
        written = pipe.read()
    if os.waitpid(child, 0)[1]:
        print(
            f"{kernel.fn.__name__} compiles, but the interpreter can't run it.", file=sys.stderr, flush=True
        )
        os._exit(CANNOT_TELL)  # Not an exception, which the script might catch and call a wrong result.
    for memory, content in zip(memories, pickle.loads(written), strict=True):
        memory[:] = content
    return compiled


def _memories(values: tuple[Any, ...]) -> Iterator[Any]:
    """The bytes of each tensor's storage, as an array."""
    for value in values:
        if isinstance(value, torch.Tensor):
            yield torch.empty(0, dtype=torch.uint8).set_(value.untyped_storage()).numpy()
        elif isinstance(value, tuple):
            yield from _memories(value)
        elif hasattr(value, "base"):  # A descriptor, or a tensor that is reinterpreted.
            yield from _memories((value.base,))


def _interpret(kernel: Any, args: Any, kwargs: dict[str, Any], memories: list[Any], pipe: int) -> NoReturn:
    status = 1
    try:
        from triton.runtime.interpreter import InterpretedFunction

        from . import floats, language, libdevice

        torch.set_num_threads(1)  # A fork has none of its parent's threads.
        for part in (floats, language, libdevice):
            Observer().attempt(functools.partial(part.install, Observer()))
        JITFunction.__call__ = lambda helper, *given, **named: InterpretedFunction(helper.fn)(*given, **named)
        JITFunction.__get__ = lambda helper, on, _: helper if on is None else functools.partial(helper, on)
        InterpretedFunction(kernel.fn).run(*args, warmup=False, **kwargs)
        with os.fdopen(pipe, "wb") as file:
            pickle.dump(memories, file)
        sys.stdout.flush()
        status = 0
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)


def install(observer: Observer) -> None:
    driver.install(observer)
    triton.runtime.driver.set_active(Driver())
    wrap(JITFunction, "run", _run)
    # A real launch learns these from the driver as it loads the kernel.
    CompiledKernel._init_handles = lambda kernel: None
    CompiledKernel.n_regs = property(lambda kernel: registers_and_spills(kernel)[0])
    CompiledKernel.n_spills = property(lambda kernel: registers_and_spills(kernel)[1])
