"""The registers, spills and shared memory of the kernels that Triton compiles for a program."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from . import KERNEL_FIGURES
from .hooks import wrap_triton_compile

NAMED_KERNELS = 40
NAME_CHARACTERS = 100


def start(figure: str) -> Callable[[], dict[str, float]]:
    """The figure is the sum over all kernels. Each one's part is given too, as `FIGURE of KERNEL`."""
    compiled: dict[str, Any] = {}

    def compile_kernel(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        kernel = function(*args, **kwargs)
        compiled[kernel.hash] = kernel
        return kernel

    def read() -> dict[str, float]:
        parts: dict[str, float] = {}
        versions: Counter[str] = Counter()
        for kernel in compiled.values():
            name = kernel.name[:NAME_CHARACTERS]
            versions[name] += 1
            number = f" #{versions[name]}" if versions[name] > 1 else ""
            parts[f"{figure} of {name}{number}"] = _figure_of(kernel, figure)
        return {figure: sum(parts.values()), **dict([*parts.items()][:NAMED_KERNELS])} if parts else {}

    wrap_triton_compile(compile_kernel)
    return read


def registers_and_spills(kernel: Any) -> tuple[int, int]:
    """From the binary or the assembly, so it needs no GPU."""
    from ..targets.amdgcn import Amdgcn
    from ..targets.ptx import Ptx

    target = (Ptx if Ptx.figures_stage in kernel.asm else Amdgcn)("", {}, {})
    return target.registers_and_spills(kernel.asm[target.figures_stage])


def _figure_of(kernel: Any, figure: str) -> float:
    if figure == "shared-memory":
        return int(kernel.metadata.shared)
    return registers_and_spills(kernel)[KERNEL_FIGURES.index(figure)]
