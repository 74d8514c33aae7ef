"""Makes a key of all that decides a launch's accesses, without running it. It runs for every launch."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import torch

from ..memory import Buffer
from ..unwritten import allocation_of, forget, unwritten_cells
from . import device
from .variant import Variant

MOST_HASHED_BYTES = 2**22


class Keys:
    """Makes the keys for the launches of one compiled kernel."""

    def __init__(self, variant: Variant, signature: Mapping[str, Any]) -> None:
        accesses = variant.accesses
        self._read = {at for each in accesses if each.site.operation != "store" for at in each.origins}
        self._deciding = {at for each in accesses if each.decides_accesses for at in each.origins}
        self._stored = set(variant.stores)
        # Nothing is known of memory behind a table of pointers, or of an index that the launch stores itself.
        self._possible = all(each.origins for each in accesses) and not self._deciding & self._stored
        passed = [at for at, kind in enumerate(signature.values()) if kind != "constexpr"]
        self._ignored: set[int] = set()
        """Positions of the numbers that decide nothing. A scale of zero could hide what a poison does."""
        if len(passed) == len(variant.deciding_parameters) and not any(each.poisoned for each in accesses):
            self._ignored = {
                at for at, decides in zip(passed, variant.deciding_parameters, strict=True) if not decides
            }

    def of(self, grid: tuple[int, ...], values: Sequence[Any]) -> Hashable | None:
        if not self._possible:
            return None
        key: list[Any] = [self, grid]
        starts: list[int] = []
        for position, value in enumerate(values):
            if isinstance(value, torch.Tensor):
                if not torch._C._has_storage(value):
                    return None
                number, storage = len(starts), value.untyped_storage()
                starts.append(start := storage.data_ptr())
                key += (
                    value.shape,
                    value.stride(),
                    value.storage_offset(),
                    storage.nbytes(),
                    starts.index(start),
                )
                if number in self._read and allocation_of(value) and _has_unwritten_cells(value):
                    return None
                if number in self._deciding:
                    if storage.nbytes() > MOST_HASHED_BYTES:
                        return None
                    key.append(_digest(value))
            elif isinstance(value, int | float):
                key.append(None if position in self._ignored else value)
            elif isinstance(value, tuple) or hasattr(value, "data_ptr"):
                return None
        return tuple(key)

    def forget_outputs(self, values: Sequence[Any]) -> None:
        tensors = [value for value in values if isinstance(value, torch.Tensor)]
        for number in self._stored:
            forget(tensors[number])


def _has_unwritten_cells(tensor: torch.Tensor) -> bool:
    with device.waiting_allowed():
        return unwritten_cells(tensor) is not None


def _digest(tensor: torch.Tensor) -> int:
    """Hashes a tensor's whole storage. torch's version counter would miss writes by kernels and `.data`."""
    whole = tensor.is_contiguous() and tensor.nbytes == tensor.untyped_storage().nbytes()
    contents = tensor if whole and not tensor.is_floating_point() else Buffer.of("", tensor).raw
    with device.waiting_allowed():
        return hash(contents.cpu().numpy().tobytes())
