"""Compiles a Triton kernel for a GPU that this machine need not have.

The stages are run here, not by `triton.compile`, so that we can stop before the last: Triton 3.1 and older
need ROCm's linker to make a binary for AMD, and we only read the assembly. It also leaves out the compile
cache, whose key costs more to work out than these kernels do to compile.
"""

import inspect
from collections.abc import Callable
from typing import Any

from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler.compiler import ASTSource, make_backend


def compile_ahead(
    kernel: Any,
    arguments: dict[str, Any],
    target: tuple[str, Any, int],
    last_stage: str,
    options: dict[str, Any],
) -> dict[str, Any]:
    """Returns each stage's output, by name. An argument is a type, such as "*fp32", or a constexpr."""
    gpu = GPUTarget(*target)
    backend = make_backend(gpu)
    source = _source(kernel, arguments, gpu)
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)

    stages: dict[str, Callable[..., Any]] = {}
    known = {"target": gpu, "context": context, "stages": stages, "options": backend.parse_options(options)}
    known["language"] = getattr(source, "language", None)
    known["codegen_fns"] = _call(backend.get_codegen_implementation, known)
    known["module_map"] = getattr(backend, "get_module_map", dict)()
    _call(backend.add_stages, known)

    module = _call(source.make_ir, known)
    metadata = {"target": gpu, **vars(known["options"])}
    made = {}
    for name, stage in stages.items():
        module = stage(module, metadata)
        # The next stage changes a module in place, so its text is taken now.
        made[name] = module if isinstance(module, bytes) else str(module)
        if name == last_stage:
            break
    return made


def _call(function: Callable[..., Any], known: dict[str, Any]) -> Any:
    """Calls a function with its parameters matched by name, since releases add and reorder them."""
    return function(**{name: known[name] for name in inspect.signature(function).parameters})


def _source(kernel: Any, arguments: dict[str, Any], gpu: GPUTarget) -> ASTSource:
    constants = {p.name: arguments[p.name] for p in kernel.params if p.is_constexpr}
    types = {p.name: "constexpr" if p.is_constexpr else arguments[p.name] for p in kernel.params}
    if "constexprs" not in inspect.signature(ASTSource).parameters:  # 3.2 and older
        return ASTSource(kernel, {name: types[name] for name in types if name not in constants}, constants)
    # A launch on AMD marks each tensor under 2 GiB so, and only then are buffer instructions used.
    small = [
        (place,) for place, kind in enumerate(types.values()) if kind.startswith("*") and gpu.backend == "hip"
    ]
    return ASTSource(kernel, types, constants, {path: [["tt.pointer_range", 32]] for path in small})
