"""What the targets that compile a Triton kernel without running it have in common."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..emulation import COMPILE_FOR
from ..lowering.memory import Run
from ..lowering.scalars import UnreadableError
from .base import Target, UnsupportedError
from .ir import normalise, without_locations


@dataclass(frozen=True)
class Compiled:
    ttir: str
    assembly: str
    """Normalised, so that two kernels' can be compared."""
    registers: int
    """For each thread."""
    spills: int
    """Registers for each thread that live in memory."""

    @property
    def combine(self) -> list[str]:
        """The operations in the body of the kernel's first reduction, such as `cmpf une` and `select`."""
        body = re.search(
            r'(?s)"tt\.reduce".*?\^bb0.*?\n(.*?)tt\.reduce\.return', without_locations(self.ttir)
        )
        if not body:
            raise UnreadableError("Triton IR with no reduction in it")
        return re.findall(r'(?m)^\s*(?:%.*? = )?"?\w+\.([\w.]+(?: [a-z]+(?=,))?)', body[1])


class AheadOfTime(Target):
    """A case passes a kernel's arguments as it would to launch it, with numpy arrays for tensors."""

    preload = (
        "numpy",
        "triton",
        "triton.language",
        "triton.compiler.compiler",
        "triton.compiler.code_generator",
    )

    shares_process = True

    def prepare(self) -> None:
        os.environ.pop("TRITON_INTERPRET", None)

    def control(self) -> None:
        import numpy

        from .control_kernel import add

        x = numpy.arange(64, dtype=numpy.float32)
        try:
            run = self.follow(add, x, 100 * x, numpy.zeros_like(x), BLOCK=64)
        except UnreadableError:
            return  # It compiled. The cases that only count registers or operations can still answer.
        self.expect(run["out_ptr"], 101 * x)

    def follow(self, kernel: Any, *arguments: Any, **constants: Any) -> Run:
        """Compile the kernel for one warp, and follow the code of its first program with these arguments."""
        raise NotImplementedError

    def _stages(
        self,
        kernel: Any,
        arguments: tuple[Any, ...],
        keywords: Mapping[str, Any],
        gpu: tuple[str, Any, int],
        last: str,
    ) -> dict[str, Any]:
        """A keyword that is no parameter of the kernel is an option for the compiler, as in a launch."""
        from ..lowering.ahead import compile_ahead

        types = {name: _type(value) for name, value in bind(kernel, arguments).items()}
        constants = {name: value for name, value in keywords.items() if name in kernel.arg_names}
        options = {name: value for name, value in keywords.items() if name not in constants}
        return compile_ahead(kernel, types | constants, gpu, last, options)


class Gpu(AheadOfTime):
    """A back end that ends in assembly."""

    assembly_stage = ""
    figures_stage = ""

    @property
    def gpu(self) -> tuple[str, Any, int]:
        """Triton's name for the back end, the architecture, and the threads in a warp."""
        raise NotImplementedError

    def prepare(self) -> None:
        super().prepare()
        with suppress(UnsupportedError):  # `describe` reports it.
            os.environ[COMPILE_FOR] = ":".join(map(str, self.gpu))

    def control(self) -> None:
        """Through the assembler too, so that one which takes nothing is no verdict on a case."""
        import numpy

        from .control_kernel import add

        super().control()
        self._stages(add, (numpy.zeros(64, numpy.float32),) * 3, {"BLOCK": 64}, self.gpu, self.figures_stage)

    def follow_assembly(self, assembly: str, run: Run) -> None:
        raise NotImplementedError

    def registers_and_spills(self, made: Any) -> tuple[int, int]:
        """From what `figures_stage` made."""
        raise NotImplementedError

    def follow(self, kernel: Any, *arguments: Any, **constants: Any) -> Run:
        stages = self._recorded_stages(kernel, arguments, {**constants, "num_warps": 1}, self.assembly_stage)
        run = Run(bind(kernel, arguments))
        self.follow_assembly(stages[self.assembly_stage], run)
        return run

    def compile(self, kernel: Any, *arguments: Any, **constants: Any) -> Compiled:
        """Compile the kernel all the way, to count its operations and its registers."""
        stages = self._recorded_stages(kernel, arguments, constants, self.figures_stage)
        registers, spills = self.registers_and_spills(stages[self.figures_stage])
        return Compiled(stages["ttir"], normalise(stages[self.assembly_stage]), registers, spills)

    def _recorded_stages(
        self, kernel: Any, arguments: tuple[Any, ...], keywords: Mapping[str, Any], last: str
    ) -> dict[str, Any]:
        stages = self._stages(kernel, arguments, keywords, self.gpu, last)
        self.record(ir=stages["ttir"])
        self.record(ir=stages[self.assembly_stage])
        return stages


def bind(kernel: Any, arguments: tuple[Any, ...]) -> dict[str, Any]:
    names = [parameter.name for parameter in kernel.params if not parameter.is_constexpr]
    return dict(zip(names, arguments, strict=True))


def _type(argument: Any) -> str:
    if isinstance(argument, int):
        return "i32"
    return f"*{argument.dtype.kind.replace('f', 'fp')}{8 * argument.itemsize}"
