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
# On any other, the result is left open or depends on a library's choice of algorithm, or LAPACK may crash.
NEEDS_FINITE_INPUTS = re.compile(r"frexp|convolution(_backward)?|_?linalg_(eig.*|lstsq|svd|pinv)")
# For an integer type these truncate a value that was rounded.
INTERPOLATES = re.compile(r"linspace|logspace|_?upsample_(bi|tri)?(linear|cubic).*")


class UndefinedError(Exception):
    """torch does not say what this call gives."""


class Preconditions(TorchDispatchMode):
    """Refuses those calls, and notes what a tolerance must allow for."""

    halves = False
    combines_lanes = False
    _has_overlapping_windows = False

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = function.overloadpacket.__name__
        if not (_has_valid_arguments(name, args, kwargs) and _has_one_result(function, name, args, kwargs)):
            raise UndefinedError
        if function._schema.is_mutable and self._has_overlapping_windows:
            raise UndefinedError
        self._has_overlapping_windows |= name == "unfold" and args[3] < args[2]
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
    if name in ("max_unpool2d", "max_unpool3d"):  # Of two writes to one place, either may come last.
        values, places = (each.flatten(-int(name[-2])) for each in args[:2])
        written = values.new_zeros(*values.shape[:-1], int(places.max()) + 1).scatter(-1, places, values)
        return bool(written.gather(-1, places).allclose(values, 0, 0, equal_nan=True))
    first = next(iter(args), None)
    source, dtype = (args[1], args[0].dtype) if name == "copy_" else (first, kwargs.get("dtype"))
    return not dtype or name.endswith("_like") or name.startswith("new_") or _fits(source, dtype)


def _fits(source: Any, dtype: torch.dtype) -> bool:
    """A float that an integer type can't hold converts to anything."""
    if not isinstance(source, torch.Tensor) or not source.is_floating_point():
        return True
    if dtype.is_floating_point or dtype.is_complex or dtype == torch.bool:
        return True
    info = torch.iinfo(dtype)
    return bool(((source.double() >= info.min) & (source.double() < info.max)).all())
