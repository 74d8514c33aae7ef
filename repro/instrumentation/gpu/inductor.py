"""Catches the launches of Inductor's static launcher, which loads a kernel's binary and goes round Triton.

Turning that launcher off would be simpler, but then Inductor can use nothing that it has cached.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from torch._inductor.runtime import triton_heuristics
from triton.compiler.compiler import ASTSource, CompiledKernel

from ...patching import wrap
from .launches import FIRST_ARGUMENT, STREAM, WatchedLauncher, variant_ahead

UNUSED = (None,) * (FIRST_ARGUMENT - STREAM - 1)
"""What Triton's launcher takes between the stream and the arguments."""


def install(unseen: Callable[[str], None]) -> None:
    """Installs the hooks. `unseen` gets the name of each kernel that Inductor launches in another way."""
    if result := getattr(triton_heuristics, "StaticTritonCompileResult", None):
        wrap(result, "make_launcher", _watch)
    wrap(triton_heuristics.CachingAutotuner, "run", functools.partial(_notice, unseen))


def _watch(make_launcher: Callable[[Any], Any], result: Any) -> Any:
    if not result.kernel.cubin_path:
        result.reload_cubin_path()
    binary = Path(result.kernel.cubin_path)  # Loading forgets it.
    launcher = make_launcher(result)
    try:
        run = launcher.__globals__["runner"]
        kernel = _cached_kernel(result, binary)
    except Exception:  # The program goes on, and `_notice` reports its launch.
        return launcher

    def run_plain(*call: Any) -> None:
        run(*call[: STREAM + 1], *call[FIRST_ARGUMENT:])

    watched = WatchedLauncher(kernel, run_plain, variant_ahead(kernel))

    # Not a bound method, which Inductor would swap for a launcher in C after the first launch.
    def runner(*call: Any) -> None:
        watched(*call[: STREAM + 1], *UNUSED, *call[STREAM + 1 :])

    launcher.__globals__["runner"] = runner
    return launcher


def _cached_kernel(result: Any, binary: Path) -> Any:
    """Loads the kernel from Triton's cache, beside its binary. The static launcher gets no constants."""
    static, types = result.kernel, result.compile_meta["signature"]
    signature = {
        name: types[name]
        for position, name in enumerate(static.arg_names)
        if position not in static.full_constexprs and name in types
    }
    function = SimpleNamespace(__name__=static.name, arg_names=list(signature), constexprs=[])
    files = {file.name: str(file) for file in binary.parent.iterdir() if file.stem == binary.stem}
    return CompiledKernel(ASTSource(function, signature), files, static.hash)


def _notice(
    unseen: Callable[[str], None], run: Callable[..., Any], tuner: Any, *args: Any, **kwargs: Any
) -> Any:
    before = WatchedLauncher.calls
    returned = run(tuner, *args, **kwargs)
    if WatchedLauncher.calls == before and not tuner.triton_interpret:
        unseen(tuner.fn.__name__)
    return returned
