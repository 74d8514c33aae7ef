"""Runs a program in eager through Inductor's decompositions, at a fraction of a compilation's cost.

That shows which calls are worth compiling, and what an operation is made of. It judges nothing.
"""

from dataclasses import dataclass
from typing import Any

from torch.utils._python_dispatch import TorchDispatchMode

from . import reference
from .program import Graph, Trial, weights

ROUGHLY = reference.Tolerance(0.05, 0.05, infinity_is_nan=True)


@dataclass(frozen=True)
class InnerCall:
    function: Any
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    decomposed: bool

    @property
    def name(self) -> str:
        return str(self.function.overloadpacket.__name__)

    @property
    def goes_to_a_library(self) -> bool:
        """Whether Inductor generates no code for it."""
        from torch._inductor.lowering import lowerings

        lowering = lowerings.get(self.function)
        if self.decomposed or self.function.is_view or self.function._schema.is_mutable:
            return False
        return lowering is None or hasattr(lowering, "_is_fallback_handler")


class _Decomposing(TorchDispatchMode):
    def __init__(self) -> None:
        from torch._inductor.decomposition import select_decomp_table

        super().__init__()
        self.calls: list[InnerCall] = []
        self._table = select_decomp_table()
        self._open: list[Any] = []

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, result = kwargs or {}, NotImplemented
        if function in self._table and function not in self._open and not function.is_view:
            self._open.append(function)
            with self:
                result = self._table[function](*args, **kwargs)
            self._open.pop()
        self.calls.append(InnerCall(function, args, kwargs, result is not NotImplemented))
        return function(*args, **kwargs) if result is NotImplemented else result


def run(graph: Graph, trial: Trial) -> tuple[reference.Results | None, list[InnerCall]]:
    """The results, or None after an error, and the calls in the order in which they ended."""
    inputs, mode = graph.tensors(trial, "cpu"), _Decomposing()
    try:
        with mode:
            result = graph.function()(*inputs)
        if graph.backward:
            gradient = weights(result)
            with mode:
                result.backward(gradient)
        return reference.results(graph, inputs, result), mode.calls
    except Exception:
        return None, mode.calls


def path(calls: list[InnerCall]) -> tuple[object, ...]:
    """What tells one way through the decompositions from another: the calls, and their zeros and ones."""
    return tuple(
        (call.name, *(each for each in call.arguments if isinstance(each, int | float) and each in (0, 1)))
        for call in calls
    )


def differs(graph: Graph) -> bool:
    for trial in graph.trials:
        if got := run(graph, trial)[0]:
            try:
                if reference.difference(got, reference.call(graph, trial, "cpu"), ROUGHLY, types=False):
                    return True
            except Exception:
                continue
    return False
