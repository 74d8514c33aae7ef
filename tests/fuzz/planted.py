"""A sitecustomize that puts faults into Inductor and into Triton's interpreter."""

import importlib.util
import re
import sys


def erf_loses_nan(lowering):
    aten = lowering.aten
    erf, isnan = lowering.lowerings[aten.erf.default], lowering.lowerings[aten.isnan.default]
    lowering.lowerings[aten.erf.default] = lambda x: lowering.where(isnan(x), 0.0, erf(x))


def floor_rounds_up(interpreter):
    interpreter.InterpreterBuilder.create_floor = interpreter.InterpreterBuilder.create_ceil


def loads_lose_their_mask(async_compile):
    """Harmless to the result, since the store keeps its own."""
    compile_triton = async_compile.AsyncCompile.triton

    def triton(compiler, name, code, *arguments, **options):
        return compile_triton(
            compiler, name, re.sub(r"(tl\.load.*), xmask", r"\1", code), *arguments, **options
        )

    async_compile.AsyncCompile.triton = triton


FAULTS = {
    "torch._inductor.lowering": erf_loses_nan,
    "torch._inductor.async_compile": loads_lose_their_mask,
    "triton.runtime.interpreter": floor_rounds_up,
}


class Planter:
    def find_spec(self, name, path, target=None):
        if not (plant := FAULTS.pop(name, None)):
            return None
        spec = importlib.util.find_spec(name)
        execute = spec.loader.exec_module
        spec.loader.exec_module = lambda module: (execute(module), plant(module))
        return spec


sys.meta_path.insert(0, Planter())
