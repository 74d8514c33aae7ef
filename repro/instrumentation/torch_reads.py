"""Watches torch's operations on outputs that a kernel left partly unwritten.

The watch is a torch function mode, which is on the stack only while such an output is alive. An operation
that drops the unwritten cells is harmless, and one that merely copies them makes the copy watched too.
"""

import weakref
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from ..patching import wrap
from .memory import has_storage
from .sites import OURS, frames, module_of
from .unwritten import Allocation, allocation_of, inherit, unwritten_in_view

Report = Callable[[FrameType], None]
"""Is given the program's frame that reads."""

READ_WITHOUT_AN_OPERATOR = ("tolist", "__repr__")
NOT_READS = ("__get__", "__set__", "backward", "grad", "data_ptr", "untyped_storage", "stride", "size")
NOT_BY_VALUE = ("empty_like", "new_empty", "new_empty_strided", "set_", "resize_", "record_stream")
# Trying a few values would not hit the one that these test for.
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge", "equal", "isclose", "allclose")
ONLY_DISPLAY = ("_pytest.", "reprlib", "pdb", "traceback")

_watched: "weakref.WeakKeyDictionary[Allocation, Report]" = weakref.WeakKeyDictionary()


def watch(allocation: Allocation, report: Report) -> None:
    _watched[allocation] = report


def update_mode() -> None:
    """Puts the mode on this thread's stack or takes it off, as needed."""
    stack = torch.overrides._get_current_function_mode_stack()
    if bool(_watched) == (_MODE in stack):
        return
    for _ in stack:
        torch._C._pop_torch_function_stack()
    modes = [mode for mode in stack if mode is not _MODE]
    if _watched:
        # Below the program's own modes, which it pops in order. The default device insists on the bottom.
        default = getattr(torch._GLOBAL_DEVICE_CONTEXT, "device_context", None)
        modes.insert(int(bool(modes) and modes[0] is default), _MODE)
    for mode in modes:
        torch._C._push_on_torch_function_stack(mode)


def install() -> None:
    def then_update(run: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        result = run(*args, **kwargs)
        if not torch.compiler.is_compiling():
            update_mode()
        return result

    # A backward pass has a stack of its own, so what its kernels put there is gone when it returns.
    wrap(torch.autograd, "_engine_run_backward", then_update, optional=True)


def _watched_among(values: Iterable[Any]) -> list[tuple[torch.Tensor, Allocation]]:
    tensors = [value for value in values if has_storage(value)]
    return [(tensor, found) for tensor in tensors if (found := allocation_of(tensor)) and found in _watched]


def _report(allocation: Allocation) -> None:
    reader = next((each for each in frames() if not module_of(each).startswith(("torch.", OURS))), None)
    if reader and not module_of(reader).startswith(ONLY_DISPLAY) and allocation in _watched:
        _watched.pop(allocation)(reader)


class _Functions(TorchFunctionMode):
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if torch.compiler.is_compiling() or (name := getattr(function, "__name__", "")) in NOT_READS:
            return function(*args, **kwargs)
        with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
            watched = _watched_among(tree_leaves((args, kwargs)))
            for tensor, allocation in watched if name in READ_WITHOUT_AN_OPERATOR else ():
                if unwritten_in_view(tensor) is not None:
                    _report(allocation)
        if not watched or name in READ_WITHOUT_AN_OPERATOR:
            return function(*args, **kwargs)
        with _Operators():
            return function(*args, **kwargs)


class _Operators(TorchDispatchMode):
    """A dispatch mode for one torch function's call, since operators show more exactly what is read."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # That would import Dynamo, which takes seconds.

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
            copied = _examine(operator, args, kwargs) if _can_be_repeated(operator) else None
        result = operator(*args, **kwargs)
        if copied:
            allocation, cells = copied
            with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
                for copy, flags in zip(tree_leaves(result), cells, strict=True):
                    if has_storage(copy) and flags.any():
                        watch(inherit(copy, flags, allocation), _watched[allocation])
        return result


def _can_be_repeated(operator: Any) -> bool:
    return (
        operator.namespace == "aten"
        and not operator.is_view
        and operator.overloadpacket.__name__ not in NOT_BY_VALUE
        and not {torch.Tag.nondeterministic_seeded, torch.Tag.inplace_view} & set(operator.tags)
    )


def _examine(operator: Any, args: Any, kwargs: Any) -> tuple[Allocation, list[torch.Tensor]] | None:
    """Reports a read. If the operator only copies unwritten cells, gives their places in its results."""
    watched = _watched_among(tree_leaves((args, {**kwargs, "out": None})))
    holes = {id(tensor): flags for tensor, _ in watched if (flags := unwritten_in_view(tensor)) is not None}
    if not holes:
        return None
    allocation = next(allocation for tensor, allocation in watched if id(tensor) in holes)
    if operator.overloadpacket.__name__ in COMPARISONS:
        _report(allocation)
        return None

    def results_with(real: float, whole: int) -> list[torch.Tensor]:
        def filled(tensor: torch.Tensor) -> torch.Tensor:
            if id(tensor) in holes:
                return tensor.masked_fill(holes[id(tensor)], real if tensor.is_floating_point() else whole)
            return tensor.clone() if operator._schema.is_mutable else tensor

        trial_args, trial_kwargs = tree_map_only(torch.Tensor, filled, (args, kwargs))
        results = tree_leaves(operator(*trial_args, **trial_kwargs))
        return [torch.as_tensor(result, dtype=torch.float64) for result in results]

    try:
        pairs = list(zip(results_with(1.0, 1), results_with(torch.nan, 0), strict=True))
        reshaped = any(one.shape != other.shape for one, other in pairs)
        # Roughly, since some operators add in any order.
        moved = [] if reshaped else [~torch.isclose(*pair, rtol=1e-3, equal_nan=True) for pair in pairs]
    except Exception:  # It fails with one of the values, or the program's own call is about to.
        return None
    copies = [(one == 1) & (other.isnan() | (other == 0)) for one, other in pairs if not reshaped]
    # A result of one number has used what it was given.
    if reshaped or any(
        (cells & (~kept | (cells.dim() == 0))).any() for cells, kept in zip(moved, copies, strict=True)
    ):
        _report(allocation)
        return None
    return allocation, moved


_MODE = _Functions()
