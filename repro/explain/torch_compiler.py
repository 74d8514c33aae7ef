"""Records the decompositions, passes and lowerings that `torch.compile` used, and the graphs that it made."""

import functools
import importlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..patching import after_import, wrap
from . import trace

CONFIGS = ("torch._dynamo.config", "torch._functorch.config", "torch._inductor.config")
BISECTOR = "torch._inductor.compiler_bisector"


def install() -> None:
    observer = "torch.fx.passes.graph_transform_observer"
    _hook("torch", "_TorchCompileInductorWrapper.__call__", _call_inductor)
    _hook("torch._dynamo.output_graph", "OutputGraph.__init__", _trace_frame)
    _hook("torch._dynamo.output_graph", "OutputGraph.call_user_compiler", _compile_graph)
    _hook("torch.fx.experimental.proxy_tensor", "maybe_handle_decomp", _decompose)
    _hook(observer, "GraphTransformObserver.apply_gm_pass", _apply_pass)
    _hook(observer, "GraphTransformObserver.apply_graph_pass", _apply_pass)
    _hook(BISECTOR, "CompilerBisector.disable_subsystem", _offer_subsystem)
    _hook("torch._inductor.graph", "GraphLowering.run", _lower_graph)
    _hook("torch._inductor.graph", "GraphLowering.call_function", _lower)
    _hook("torch._inductor.graph", "GraphLowering.codegen", _generate_code)


def _hook(module: str, function: str, wrapper: Callable[..., Any]) -> None:
    """Wraps a function or method once its module is imported, if this release has it."""
    owner, _, name = function.rpartition(".")

    def wrap_it() -> None:
        wrap(getattr(sys.modules[module], owner, sys.modules[module]), name, wrapper, optional=True)

    after_import(module, wrap_it)


@functools.cache
def _once(kind: str, name: str = "", value: Any = None) -> None:
    trace.write(kind, name, value)


def _trace_frame(original: Any, *args: Any, **kwargs: Any) -> Any:
    _write_options()
    return original(*args, **kwargs)


@functools.cache
def _write_options() -> None:
    """At the first compilation, so that what the test sets is the same in every release."""
    trace.write("dynamo")
    for module in CONFIGS:
        with suppress(AttributeError):
            trace.write_options(module, importlib.import_module(module).get_config_copy())
    with suppress(ImportError):
        for backend, subsystems in importlib.import_module(BISECTOR).BACKENDS.items():
            module = "torch._inductor.config" if backend == "inductor" else "torch._functorch.config"
            for each in subsystems:
                if hasattr(each, "config_field"):
                    trace.write("bisector-option", f"{module}.{each.config_field}", each.config_value)


def _compile_graph(original: Any, output: Any, module: Any, *args: Any, **kwargs: Any) -> Any:
    trace.write_ir("Dynamo's graph", _text(module))
    if output.shape_env.var_to_range:
        _once("dynamic")
    with trace.step("graph"):
        return original(output, module, *args, **kwargs)


def _call_inductor(original: Any, backend: Any, *args: Any, **kwargs: Any) -> Any:
    if backend.config:
        _once("mode")
    return original(backend, *args, **kwargs)


def _decompose(original: Any, mode: Any, operator: Any, *args: Any, **kwargs: Any) -> Any:
    result = None
    try:
        return (result := original(mode, operator, *args, **kwargs))
    finally:  # One that raises was used too.
        if result is not NotImplemented:
            table = getattr(mode, "decomposition_table", {})
            _once("decomposition", str(operator), getattr(table.get(operator), "__module__", ""))


def _apply_pass(original: Any, observer: Any, *args: Any, **kwargs: Any) -> Any:
    if not getattr(observer, "subsystem", None):  # CompilerBisector can't switch it off.
        return original(observer, *args, **kwargs)
    before = str(observer.gm.graph)
    with trace.step(f"fx:{observer.passname}"):
        result = original(observer, *args, **kwargs)
    if str(observer.gm.graph) != before:
        _once("fx-pass", observer.passname)
    return result


def _offer_subsystem(original: Any, backend: str, subsystem: str, debug_info: Any = None) -> Any:
    """Notes those that are switched off as a whole, such as CUDA graphs."""
    if debug_info is None and any(each.name == subsystem for each in sys.modules[BISECTOR].BACKENDS[backend]):
        _once("fx-pass", subsystem)
    return original(backend, subsystem, debug_info)


def _lower(original: Any, graph: Any, operator: Any, *args: Any, **kwargs: Any) -> Any:
    lowering = sys.modules["torch._inductor.lowering"]
    is_lowered = operator in lowering.lowerings and operator not in lowering.fallbacks
    if is_lowered and isinstance(operator, sys.modules["torch._ops"].OpOverload):
        _once("lowering", str(operator))
    return original(graph, operator, *args, **kwargs)


def _lower_graph(original: Any, graph: Any, *args: Any) -> Any:
    trace.write_ir("the graph that Inductor lowers", _text(graph.module))
    return original(graph, *args)


def _generate_code(original: Any, graph: Any) -> Any:
    result = original(graph)
    code = getattr(result[0], "value", result[0])
    trace.write_ir("Inductor's code", code.partition("\ndef get_args(")[0].partition("\ndef benchmark_")[0])
    return result


def _text(module: Any) -> str:
    """As Python, without the statements that free each value after its last use."""
    return re.sub(r"(?m);  .* = None$", "", module.graph.python_code("self").src)
