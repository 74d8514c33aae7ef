"""Knows which cells of `torch.empty` and its kin nothing has written yet.

Each such allocation is filled with a canary. Whatever writes a cell, be it torch, a kernel or a library in C,
overwrites the canary, so no writer has to be followed.
"""

import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.utils._device

from ..patching import after_import, wrap
from .provenance import GENERATED
from .sites import OURS, module_of
from .values import INTEGER_OF_SIZE

FUNCTIONS = ("empty", "empty_like", "empty_strided", "empty_permuted")
METHODS = ("new_empty", "new_empty_strided")
INDUCTORS = ("_empty_strided_cpu", "_empty_strided_cuda")

CANARIES = {
    # Signalling NaNs, which no arithmetic gives.
    torch.float16: (torch.int16, 0x7DA5),
    torch.bfloat16: (torch.int16, 0x7FA5),
    torch.float32: (torch.int32, 0x7FA5C3E7),
    torch.float64: (torch.int64, 0x7FF5C3E7A5B19D63),
    torch.bool: (torch.int8, 0x5A),
}
# Any integer can be real data, so its canary is as wide as it must be to make a match by chance unlikely.
NARROW, WIDE = (torch.int32, -0x625A3C19), (torch.int64, -0x625A3C19A5B19D63)
MOST_NARROW_BYTES = 2**16
MOST_HOST_BYTES = 2**28
"""Filling more would touch pages that the program may never use."""


@dataclass(eq=False)
class Allocation:
    file: str
    line: int
    canary: tuple[torch.dtype, int]


def allocation_of(tensor: torch.Tensor) -> Allocation | None:
    """Returns where a tensor was allocated. None if its storage is known to have no unwritten cell."""
    return getattr(tensor.untyped_storage(), "oddlane_allocation", None)


def forget(tensor: torch.Tensor) -> None:
    vars(tensor.untyped_storage()).pop("oddlane_allocation", None)


def unwritten_cells(tensor: torch.Tensor) -> torch.Tensor | None:
    """A flag for each element of its whole storage, or None if all have been written."""
    if (allocation := allocation_of(tensor)) is None:
        return None
    word, canary = allocation.canary
    flags = _words(tensor, word) == canary
    if not flags.any():
        forget(tensor)
        return None
    size = tensor.element_size()
    if word.itemsize < size:
        return flags.unfold(0, size // word.itemsize, size // word.itemsize).all(1)
    flags = flags.repeat_interleave(word.itemsize // size) if word.itemsize > size else flags
    return torch.cat([flags, flags.new_zeros(tensor.untyped_storage().nbytes() // size - len(flags))])


def unwritten_in_view(tensor: torch.Tensor) -> torch.Tensor | None:
    """A flag for each of the tensor's own elements, or None if all have been written."""
    cells = unwritten_cells(tensor)
    if cells is None:
        return None
    flags = cells.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
    return flags if flags.any() else None


def inherit(copy: torch.Tensor, flags: torch.Tensor, origin: Allocation) -> Allocation:
    """Notes that the flagged elements are copies of unwritten cells."""
    canary = CANARIES.get(copy.dtype)
    if canary:  # A conversion does not keep the bits of a NaN.
        copy.data.view(INTEGER_OF_SIZE[copy.element_size()]).masked_fill_(flags, canary[1])
    allocation = allocation_of(copy) or Allocation(origin.file, origin.line, canary or origin.canary)
    copy.untyped_storage().oddlane_allocation = allocation
    return allocation


def _words(tensor: torch.Tensor, word: torch.dtype) -> torch.Tensor:
    words = torch._C._VariableFunctions.empty(0, dtype=word, device=tensor.device)
    return words.set_(tensor.untyped_storage())


def _show_dynamo_the_methods() -> None:
    """Adds the wrapped methods to Dynamo's list of `torch.Tensor` methods, which would miss them."""
    rules: Any = sys.modules["torch._dynamo.trace_rules"]
    listed, hidden = rules.get_tensor_method, {getattr(torch._C.TensorBase, name) for name in METHODS}
    rules.get_tensor_method = functools.cache(lambda: listed() | hidden)


@dataclass
class Allocators:
    """Wraps the functions that return unwritten memory."""

    device_type: str
    limit: int
    may_fill: Callable[[], bool]
    too_large: Callable[[int], None]
    """Is told the limit, when an allocation is above it."""

    def install(self) -> None:
        if self.device_type == "cpu":
            self.limit = min(self.limit, MOST_HOST_BYTES)
        # TorchScript and `with torch.device(...)` know torch's functions by identity.
        constructors = torch.utils._device._device_constructors()
        for name in FUNCTIONS:
            applies = getattr(torch, name) in constructors
            wrap(torch, name, self._allocate)
            torch.jit._builtins._register_builtin(getattr(torch, name), f"aten::{name}")
            if applies:
                constructors.add(getattr(torch, name))
        for name in METHODS:
            wrap(torch.Tensor, name, self._allocate)
        after_import("torch._dynamo.trace_rules", _show_dynamo_the_methods)
        for name in INDUCTORS:
            wrap(torch._C._dynamo.guards, name, self._allocate, optional=True)

    def _allocate(self, original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        tensor = original(*args, **kwargs)
        if not torch.compiler.is_compiling() and type(tensor) is torch.Tensor and "out" not in kwargs:
            with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
                self._fill(tensor)
        return tensor

    def _fill(self, tensor: torch.Tensor) -> None:
        """Fills an allocation with the canary. It runs very often, so it calls torch as little as it can."""
        caller: Any = sys._getframe(2)
        while caller.f_back and module_of(caller).startswith(OURS):
            caller = caller.f_back
        module = module_of(caller)
        if module.startswith(("torch.", "triton.")) and not module.startswith(GENERATED):
            return  # They write all that they allocate for themselves.
        here = tensor.is_cpu if self.device_type == "cpu" else tensor.is_cuda
        if not (here and torch._C._has_storage(tensor)) or torch._is_functional_tensor(tensor):
            return
        storage, dtype = tensor.untyped_storage(), tensor.dtype
        if (size := storage.nbytes()) > self.limit:
            self.too_large(self.limit)
        elif size and not (tensor.is_quantized or torch._C._is_tracing()) and self.may_fill():
            narrow = size <= MOST_NARROW_BYTES and dtype.itemsize < 8
            word, bits = canary = CANARIES.get(dtype) or (NARROW if narrow else WIDE)
            simple = dtype.itemsize == word.itemsize and tensor.nbytes == size and tensor.is_contiguous()
            (tensor.data.view(word) if simple else _words(tensor, word)).fill_(bits)
            storage.oddlane_allocation = Allocation(caller.f_code.co_filename, caller.f_lineno, canary)
