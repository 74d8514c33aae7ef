"""Installs the hooks as the program imports Triton. Until then nothing heavy is imported."""

import functools
import sys
from collections.abc import Callable

from .. import emulation
from ..patching import after_import
from . import subprocesses
from .cpp_callers import hook_aot_inductor, hook_cpp_wrapper
from .records import Records


def start() -> None:
    records = Records.from_variables()
    if records is None:
        return
    subprocesses.install()
    steps = {"triton": _hook_compiled, "triton.runtime.interpreter": _hook_interpreter}
    if records.interpreted:
        emulation.install(_Recorder(records))
    else:
        steps["torch._inductor.runtime.triton_heuristics"] = _hook_inductor
        steps["torch._inductor.codecache"] = hook_cpp_wrapper
        steps["torch.export.pt2_archive._package"] = hook_aot_inductor
    for module, step in steps.items():
        after_import(module, functools.partial(_attempt, step, records))


class _Recorder(emulation.Observer):
    def __init__(self, records: Records) -> None:
        self._records = records
        self._told: set[str] = set()

    def emulated(self, part: str) -> None:
        if part not in self._told:
            self._told.add(part)
            self._records.write("emulated", what=part)

    def doing(self, work: str) -> None:
        self._records.write("doing", what=work)

    def attempt(self, step: Callable[[], None]) -> None:
        _attempt(lambda _: step(), self._records)


def _attempt(step: Callable[[Records], None], records: Records) -> None:
    try:
        step(records)
    except Exception as error:  # A Triton that we don't know. The program goes on, and the report says so.
        records.problem(f"a hook could not be installed ({type(error).__name__}: {error})")


def _hook_compiled(records: Records) -> None:
    from ..emulation import tuning
    from . import overrides
    from .gpu import launches
    from .launch import handlers
    from .session import Session

    launches.install()
    handlers.append(Session(records).check)
    if not records.interpreted:
        overrides.install()
        tuning.install(_Recorder(records), timed=True)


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
        records.problem(f"a hook is not working: Inductor launched {kernel} unseen. {advice}")

    inductor.install(unseen)
