"""Catches each interpreted launch, and replays it."""

import contextlib
import copy
import functools
import inspect
import io
from collections.abc import Callable
from typing import Any

import numpy as np
from triton.runtime import interpreter

from ...patching import wrap
from ..launch import Launch, Outcome, Trial, hand_over, handlers, most_rounds
from . import hooks
from .run import Run


class InterpretedLaunch(Launch):
    def __init__(
        self, executor: Any, execute: Callable[..., None], args: Any, kwargs: dict[str, Any]
    ) -> None:
        named = [(name, kwargs[name]) for name in executor.arg_names[len(args) :] if name in kwargs]
        super().__init__(executor.fn.__name__, [*zip(executor.arg_names, args, strict=False), *named])
        self._executor = executor
        self._execute, self._args, self._kwargs = execute, args, kwargs
        self._steps: int | None = None

    def run_plain(self) -> None:
        self._execute(self._executor, *self._args, **self._kwargs)

    def run_guarded(self, trial: Trial) -> Outcome:
        if self._steps is not None:
            return self._replay(Run(self.memory, trial, most_rounds(self._steps)))
        with Run(self.memory, trial) as run:
            self.run_plain()
        self._steps = run.steps
        self.grid = tuple(interpreter.interpreter_builder.grid_dim)
        self.unguarded_loads = len(run.outcome.undefined)
        # The program's own callbacks have had their one call.
        self._executor = copy.copy(self._executor)
        self._executor.grid, self._executor.pre_run_hooks = self.grid, []
        return run.outcome

    def _replay(self, run: Run) -> Outcome:
        try:
            with run, np.errstate(all="ignore"), contextlib.redirect_stdout(io.StringIO()):
                self.run_plain()
        except Exception:  # numpy refuses things that a GPU lets pass, such as a poisoned `tl.gather`.
            run.outcome.failed = not run.outcome.endless
        return run.outcome

    def jit(self, function: Callable[..., None]) -> Any:
        return interpreter.InterpretedFunction(function)


def _catch(execute: Callable[..., None], executor: Any, *args: Any, **kwargs: Any) -> None:
    if not handlers or kwargs.get("warmup"):
        execute(executor, *args, **kwargs)
        return
    # The rest are the compiler's options. Triton 3.2 trips over some that its own autotuner passes.
    own = {name: kwargs[name] for name in inspect.getfullargspec(executor.fn).args if name in kwargs}
    # GPU tensors are brought over once, so that every replay sees the same addresses.
    host_args, host_own = executor._init_args_hst(args, own)
    hand_over(InterpretedLaunch(executor, execute, host_args, host_own))
    executor._restore_args_dev(args, host_args, own, host_own)


@functools.cache
def install() -> None:
    hooks.install()
    wrap(interpreter.GridExecutor, "__call__", _catch)
