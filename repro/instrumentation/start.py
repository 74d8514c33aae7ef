"""Arranges for the hooks to go in as the program imports Triton. Until then nothing heavy is imported."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from ..patching import AfterImport, wrap
from .cpp_callers import hook_aot_inductor, hook_cpp_wrapper
from .records import Records


def start() -> None:
    records = Records.from_variables()
    if records is None:
        return
    steps = {"triton": _hook_compiled, "triton.runtime.interpreter": _hook_interpreter}
    if records.interpreted:
        steps["torch._inductor.compile_fx"] = _interpret_inductor
        steps["torch._dynamo"] = _hide_interpreter_from_dynamo
    else:
        steps["torch._inductor.runtime.triton_heuristics"] = _hook_inductor
        steps["torch._inductor.codecache"] = hook_cpp_wrapper
        steps["torch.export.pt2_archive._package"] = hook_aot_inductor
    actions = {module: functools.partial(_attempt, step, records) for module, step in steps.items()}
    sys.meta_path.insert(0, AfterImport(actions))  # type: ignore[arg-type]


def _attempt(step: Callable[[Records], None], records: Records) -> None:
    try:
        step(records)
    except Exception as error:  # A Triton that we don't know. The program goes on, and the report says so.
        records.problem(f"a hook did not take ({type(error).__name__}: {error})")


def _hook_compiled(records: Records) -> None:
    from triton.runtime.autotuner import Autotuner

    from .gpu import launches
    from .launch import handlers
    from .session import Session

    launches.install()
    handlers.append(Session(records).check)
    if records.interpreted:
        wrap(Autotuner, "__init__", _tune_without_a_clock)


def _hook_interpreter(records: Records) -> None:
    from .interpreter import launches

    launches.install()


def _hook_inductor(records: Records) -> None:
    if "triton" not in sys.modules:  # It is not installed, so Inductor has no kernels of that kind.
        return
    from .gpu import inductor

    @functools.cache
    def unseen(kernel: str) -> None:
        advice = "Try again with TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER=0"
        records.problem(f"a hook did not take: Inductor launched {kernel} unseen. {advice}")

    inductor.install(unseen)


def _interpret_inductor(records: Records) -> None:
    from torch._inductor import config

    from ..targets.inductor.interpreted import install

    install()
    config.cpu_backend = "triton"


def _hide_interpreter_from_dynamo(records: Records) -> None:
    """It can't put an interpreted kernel in a graph, and would trace into the probes instead."""
    from torch._dynamo import disable
    from triton.runtime.interpreter import GridExecutor, InterpretedFunction

    GridExecutor.__call__ = disable(GridExecutor.__call__)
    InterpretedFunction.run = disable(InterpretedFunction.run)


def _tune_without_a_clock(construct: Callable[..., None], tuner: Any, *args: Any, **kwargs: Any) -> None:
    """Triton's timer needs a GPU. Without one, each configuration runs once and the first wins."""

    def run_once(launch: Callable[[], None], quantiles: Any = ()) -> list[float]:
        launch()
        return [1.0] * len(quantiles)

    if kwargs.get("do_bench") is not None:
        return construct(tuner, *args, **kwargs)
    timing = {"do_bench": run_once, "warmup": None, "rep": None, "use_cuda_graph": False}
    return construct(tuner, *args, **kwargs | timing)
