"""The calls that eager accepts without promising a result."""

import math
import re
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

HALVES = (torch.float16, torch.bfloat16)
MOST_RESULT_LANES = 400_000
MOVES = ("_to_copy", "copy_", "full_like", "flip", "roll", "cat", "constant_pad_nd")
PICKS_A_LANE = re.compile(r"max_pool|\.(arg|cum)(max|min)\.|\.(max|min)\.dim")
# On any other, the result is left open, or LAPACK may crash or never end.
NEEDS_FINITE_INPUTS = re.compile(r"frexp|_?linalg_(eig|eigvals|lstsq)")
# For an integer type these truncate a value that was rounded.
INTERPOLATES = re.compile(r"linspace|logspace|_?upsample_(bi|tri)?(linear|cubic).*")


class UndefinedError(Exception):
    """torch does not say what this call gives."""


class Preconditions(TorchDispatchMode):
    """Refuses those calls, and notes what a tolerance must allow for."""

    halves = False
    combines_lanes = False

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = function.overloadpacket.__name__
        if not (_has_valid_arguments(name, args, kwargs) and _has_one_result(function, name, args, kwargs)):
            raise UndefinedError
        result = function(*args, **kwargs)
        if INTERPOLATES.fullmatch(name) and not result.is_floating_point():
            raise UndefinedError
        self.halves |= getattr(result, "dtype", None) in HALVES
        self.combines_lanes |= not (torch.Tag.pointwise in function.tags or function.is_view or name in MOVES)
        return result


def _has_valid_arguments(name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> bool:
    """What eager needs of them, but does not check."""
    if name in ("searchsorted", "bucketize"):
        edges = args[name == "bucketize"]
        return kwargs.get("sorter") is None and bool((edges[..., 1:] >= edges[..., :-1]).all())
    if name in ("fractional_max_pool2d", "fractional_max_pool3d"):
        samples = args[3]
        return bool(((samples >= 0) & (samples < 1)).all())
    if name == "native_group_norm":
        return tuple(args[0].shape[:2]) == tuple(args[3:5])
    if name in ("empty", "zeros"):  # A size that is taken from an extreme value may fill the memory.
        return bool(math.prod(args[0]) <= MOST_RESULT_LANES)
    if NEEDS_FINITE_INPUTS.fullmatch(name):
        return all(each.isfinite().all() for each in args if isinstance(each, torch.Tensor))
    return True


def _has_one_result(function: Any, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> bool:
    if PICKS_A_LANE.search(str(function)) and args[0].isnan().sum() > 1:
        return False  # A tie among NaNs.
    if function._schema.is_mutable and isinstance(args[0], torch.Tensor) and _overlaps_itself(args[0]):
        return False
    first = next(iter(args), None)
    source, dtype = (args[1], args[0].dtype) if name == "copy_" else (first, kwargs.get("dtype"))
    return not dtype or name.endswith("_like") or name.startswith("new_") or _fits(source, dtype)


def _overlaps_itself(tensor: torch.Tensor) -> bool:
    if tensor.is_contiguous():
        return False
    span = 1 + sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    return bool(
        torch.arange(span).as_strided(tensor.shape, tensor.stride()).unique().numel() < tensor.numel()
    )


def _fits(source: Any, dtype: torch.dtype) -> bool:
    """A float that an integer type can't hold converts to anything."""
    if not isinstance(source, torch.Tensor) or not source.is_floating_point():
        return True
    if dtype.is_floating_point or dtype.is_complex or dtype == torch.bool:
        return True
    info = torch.iinfo(dtype)
    return bool(((source.double() >= info.min) & (source.double() < info.max)).all())
