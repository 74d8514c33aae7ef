"""Records Triton's stages, the passes that changed a kernel, and the one in which a compilation stopped.

A back end adds its passes to a pass manager from Python, and then runs them all. Here each is run by a
manager of its own, so that the IR can be compared around it.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from ..patching import after_import, wrap
from . import trace

_added: dict[int, list[tuple[str, Callable[[Any], None]]]] = defaultdict(list)
"""The passes that wait to be run, by the id of their manager."""


def install() -> None:
    after_import("triton", _watch_compiler)
    after_import("triton.runtime.interpreter", _watch_interpreter)


def _watch_compiler() -> None:
    from triton._C import libtriton
    from triton.backends import backends
    from triton.compiler.compiler import ASTSource

    for module, path, function in _pass_adders(libtriton, ""):
        wrap(module, function, functools.partial(_add_later, f"{path}{function}"))
    wrap(libtriton.ir.pass_manager, "run", _run_one_by_one)
    wrap(ASTSource, "make_ir", functools.partial(_run_stage, "source"))
    for name, backend in backends.items():
        wrap(backend.compiler, "add_stages", functools.partial(_add_stages, name))


def _watch_interpreter() -> None:
    from triton.runtime.interpreter import GridExecutor

    noted = functools.cache(functools.partial(trace.write, "interpreted"))

    def launch(original: Any, *args: Any, **kwargs: Any) -> None:
        noted()
        original(*args, **kwargs)

    wrap(GridExecutor, "__init__", launch)


def _pass_adders(module: ModuleType, path: str) -> Iterator[tuple[ModuleType, str, str]]:
    for name, value in [*vars(module).items()]:
        if isinstance(value, ModuleType):
            yield from _pass_adders(value, f"{path}{name}.")
        elif name.startswith("add_") and "passes." in path:
            yield module, path, name


def _add_later(path: str, add: Any, manager: Any, *args: Any, **kwargs: Any) -> None:
    _added[id(manager)].append((path, lambda own: add(own, *args, **kwargs)))


def _run_one_by_one(run: Any, manager: Any, module: Any, *args: Any) -> None:
    before = _text(module)
    for path, add in _added.pop(id(manager), ()):
        own = type(manager)(module.context)
        own.enable_debug()
        add(own)
        with trace.step(f"mlir:{path}"):
            run(own, module, *args)
        if (after := _text(module)) != before:
            trace.write("triton-pass", path)
            if "llvm.func" not in after:  # That is long, and the stage's result shows the same.
                trace.write_ir("", after, kind="ir-so-far")
        before = after
    run(manager, module, *args)  # Any that a plug-in has added by other means.


def _add_stages(
    name: str, original: Any, backend: Any, stages: Any, options: Any, *args: Any, **kwargs: Any
) -> None:
    original(backend, stages, options, *args, **kwargs)
    trace.write_options(f"triton.{name}", vars(options))
    for stage, make in stages.items():
        stages[stage] = functools.partial(_run_stage, stage, make)


def _run_stage(stage: str, make: Any, *args: Any, **kwargs: Any) -> Any:
    with trace.step(stage):
        made = make(*args, **kwargs)
    if not isinstance(made, bytes):
        trace.write_ir(stage, _text(made))
    return made


def _text(module: Any) -> str:
    return str(module.str_nodebug() if hasattr(module, "str_nodebug") else module)
