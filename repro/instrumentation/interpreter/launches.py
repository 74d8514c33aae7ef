"""Catches each interpreted launch, and replays it."""

import contextlib
import copy
import functools
import inspect
import io
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
from triton.runtime import interpreter

from ...patching import wrap
from ..launch import Launch, Outcome, Output, Trial, hand_over, handlers, most_rounds
from ..memory import Buffer
from ..sites import Site
from . import hooks, indices
from .run import Run


class Summary(NamedTuple):
    """What is kept of the first run."""

    steps: int
    stores: dict[Buffer, Site]
    accesses: Hashable | None


class InterpretedLaunch(Launch):
    def __init__(
        self, executor: Any, execute: Callable[..., None], args: Any, kwargs: dict[str, Any]
    ) -> None:
        named = [(name, kwargs[name]) for name in executor.arg_names[len(args) :] if name in kwargs]
        self.kernel = executor.fn.__name__
        self.arguments = [*zip(executor.arg_names, args, strict=False), *named]
        self._executor = executor
        self._execute, self._args, self._kwargs = execute, args, kwargs
        self._first: Summary | None = None

    def run_plain(self) -> None:
        self._execute(self._executor, *self._args, **self._kwargs)

    def run_guarded(self, trial: Trial) -> Outcome:
        if self._first is not None:
            return self._replay(Run(self, trial, most_rounds(self._first.steps)))
        if self.follows_offsets:
            indices.follow()
        with Run(self, trial) as run:
            self.run_plain()
        self.has_atomics = run.has_atomics
        run.outcome.conflicts = run.history.unordered()
        self._first = Summary(run.steps, run.stores, self._accesses(run))
        if run.history.synchronised and "race" in self.checks:
            self.not_looked_for.add(
                "races between accesses that a lock, a flag or an atomic's result may order"
            )
        self.grid = tuple(interpreter.interpreter_builder.grid_dim)
        self.unguarded_loads = len(run.outcome.suspects["undefined"])
        # The program's own callbacks have had their one call.
        self._executor = copy.copy(self._executor)
        self._executor.pre_run_hooks = []
        return run.outcome

    def key_after(self) -> Hashable | None:
        return self._first and self._first.accesses

    def outputs(self) -> list[Output]:
        stores = self._first.stores if self._first else {}
        return [Output(buffer.name, buffer.tensor, site) for buffer, site in stores.items()]

    def _accesses(self, run: Run) -> Hashable | None:
        outcome = run.outcome
        if outcome.strays:
            return None
        suspects = frozenset((cause, site) for cause, sites in outcome.suspects.items() for site in sites)
        conflicts = frozenset(conflict.sites for conflict in outcome.conflicts)
        shapes = tuple((each.tensor.dtype, each.tensor.shape) for each in self.memory.buffers)
        # A number such as a scale of zero can hide what suspect lanes do.
        others = [str(value) for _, value in self.memory.arguments if not hasattr(value, "data_ptr")]
        numbers = tuple(others) if suspects or conflicts or run.follows_offsets else ()
        return self._executor.fn, run.digest, suspects, conflicts, shapes, numbers

    def _replay(self, run: Run) -> Outcome:
        self._executor.grid = (len(run.trial.programs),) if run.trial.programs else self.grid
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
