"""A sitecustomize that puts one fault into Inductor and one into Triton's interpreter."""

import importlib.util
import sys


def erf_loses_nan(lowering):
    aten = lowering.aten
    erf, isnan = lowering.lowerings[aten.erf.default], lowering.lowerings[aten.isnan.default]
    lowering.lowerings[aten.erf.default] = lambda x: lowering.where(isnan(x), 0.0, erf(x))


def floor_rounds_up(interpreter):
    interpreter.InterpreterBuilder.create_floor = interpreter.InterpreterBuilder.create_ceil


FAULTS = {"torch._inductor.lowering": erf_loses_nan, "triton.runtime.interpreter": floor_rounds_up}


class Planter:
    def find_spec(self, name, path, target=None):
        if not (plant := FAULTS.pop(name, None)):
            return None
        spec = importlib.util.find_spec(name)
        execute = spec.loader.exec_module
        spec.loader.exec_module = lambda module: (execute(module), plant(module))
        return spec


sys.meta_path.insert(0, Planter())
