"""The storages that a launch can reach, and copies of those it writes, so that it can be replayed.

Another thread may be using the same storage meanwhile, so nothing is ever put back. Replays write to
stand-ins, and only the one run whose results the program gets writes to the program's memory.
"""

import bisect
import gc
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch

ADDRESS_TYPES = ("torch.int64", "torch.uint64")
WRAPPERS = (torch._C.DispatchKey.Python, torch._C.DispatchKey.Functionalize)
"""The dispatch keys of tensors that are fake, or that only wrap others."""
ALIGNMENT = 16
"""The most that Triton assumes of a pointer."""
LOWEST_ADDRESS = 2**20
TABLE_LIMIT = 2**20
"""A tensor of more integers than this is not taken for a table of pointers."""


class CannotJudgeError(Exception):
    """The message is the reason that the report gives."""


@dataclass(frozen=True)
class Buffer:
    """A tensor and its whole storage. Two that share a storage are equal."""

    start: int
    end: int
    name: str = field(compare=False)
    tensor: torch.Tensor = field(compare=False)

    @classmethod
    def of(cls, name: str, tensor: torch.Tensor) -> "Buffer":
        storage = tensor.untyped_storage()
        return cls(storage.data_ptr(), storage.data_ptr() + storage.nbytes(), name, tensor)

    @cached_property
    def raw(self) -> torch.Tensor:
        """The storage's bytes. Autograd does not see writes to these as changes to the tensor."""
        empty = torch.zeros(0, dtype=torch.uint8, device=self.tensor.device)
        return empty.set_(self.tensor.untyped_storage())

    @cached_property
    def unit(self) -> int:
        """The bytes in one cell: an element of the storage."""
        return int(self.tensor.element_size())

    @property
    def cells(self) -> int:
        return (self.end - self.start) // self.unit

    def span(self, lane: torch.dtype) -> int:
        """Counts the addresses, from the start, at which a lane of this type lies wholly inside."""
        return max(self.end - self.start - int(lane.itemsize) + 1, 0)

    def distance(self, address: int) -> int:
        return max(self.start - address, address - self.end + 1, 0)


Contents = dict[Buffer, torch.Tensor]


def leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """An argument, or each member of a tuple. A reinterpreted tensor or a descriptor stands for its base."""
    if isinstance(value, tuple):
        for index, member in enumerate(value):
            yield from leaves(f"{name}[{index}]", member)
    elif isinstance(getattr(value, "base", None), torch.Tensor):
        yield name, value.base
    else:
        yield name, value


class Memory:
    def __init__(self, arguments: Sequence[tuple[str, Any]], limit: float) -> None:
        self.arguments = [leaf for argument in arguments for leaf in leaves(*argument)]
        self.buffers = [_buffer(name, value) for name, value in self.arguments if hasattr(value, "data_ptr")]
        self.limit = limit
        self.before: Contents = {}
        self.stand_ins: Contents = {}
        """Where guarded runs find these storages, instead of at their own addresses."""
        self.too_large = False
        self._foreign: list[int] = []
        """Integers among the arguments that may be addresses, but are in no tensor."""

    def keep(self, buffer: Buffer, device: torch.device) -> None:
        """Keeps a copy of a storage. Call it before the first write."""
        if buffer in self.before or self.too_large:
            return
        self.too_large = sum(kept.end - kept.start for kept in (*self.before, buffer)) > self.limit
        if not self.too_large:
            self.before[buffer] = buffer.raw.to(device, copy=True)

    def require_copies(self) -> None:
        if self.too_large:
            raise CannotJudgeError(
                f"the storages that it writes are larger than the limit of {self.limit / 2**20:g} MiB"
            )

    def rewind(self) -> None:
        """Gives each storage that is written a stand-in, which holds what it held before the launch."""
        for buffer in self.before:
            self.rewind_one(buffer)

    def rewind_one(self, buffer: Buffer) -> None:
        before = self.before[buffer]
        if buffer not in self.stand_ins:
            skew = buffer.start % ALIGNMENT
            self.stand_ins[buffer] = before.new_zeros(skew + len(before))[skew:]
        self.stand_ins[buffer].copy_(before)

    def shift(self, buffer: Buffer) -> int:
        """Returns the distance from a storage's own address to where guarded runs find it."""
        return int(self.stand_ins[buffer].data_ptr()) - buffer.start if buffer in self.stand_ins else 0

    def results(self) -> Contents:
        """A copy of what the last replay left."""
        return {buffer: raw.clone() for buffer, raw in self.stand_ins.items()}

    def views_of(self, buffer: Buffer) -> list[Buffer]:
        """The arguments that share its storage."""
        return [view for view in self.buffers if view == buffer]

    def overlaps_another(self, buffer: Buffer) -> bool:
        """Whether it shares memory with another storage, as can happen after `from_numpy`."""
        others = (other for other in self.buffers if other != buffer)
        return any(max(buffer.start, other.start) < min(buffer.end, other.end) for other in others)

    @cached_property
    def reachable(self) -> list[Buffer]:
        """What a pointer made from an integer may reach: the arguments, and tensors that they point to."""
        found = dict.fromkeys(self.buffers)
        waiting = list(self.arguments)
        live = _LiveTensors()
        while waiting:
            for name, address in _addresses(*waiting.pop()):
                tensor = live.holding(address)
                if tensor is None:
                    self._foreign.append(address)
                elif (buffer := Buffer.of(f"*{name}", tensor)) not in found:
                    found[buffer] = None
                    waiting.append((buffer.name, tensor))
        return list(found)

    def overrun(self, address: int) -> Buffer | None:
        """The tensor that a pointer made from an integer has left. None if it may point at other memory."""
        nearest = min(self.reachable, key=lambda buffer: buffer.distance(address), default=None)
        if nearest is None:
            return None
        distance = nearest.distance(address)
        if any(abs(address - foreign) <= distance for foreign in self._foreign):
            return None
        # Further off, it is more likely an address that reached the kernel in a way that we can't follow.
        return nearest if distance <= max(nearest.end - nearest.start, 256) else None


def _buffer(name: str, value: Any) -> Buffer:
    if not has_storage(value):
        raise CannotJudgeError(f"{name} is not a torch tensor with a storage, so its size is unknown")
    return Buffer.of(name, value)


def has_storage(value: Any) -> bool:
    # By type, since `isinstance` would wake the lazy objects that the garbage collector lists.
    if not issubclass(type(value), torch.Tensor):
        return False
    keys = torch._C._dispatch_keys(value)
    return bool(torch._C._has_storage(value)) and not (any(map(keys.has, WRAPPERS)) or value.is_meta)


def _addresses(name: str, value: Any) -> list[tuple[str, int]]:
    if isinstance(value, int):
        return [(name, value)] if value >= LOWEST_ADDRESS else []
    if not isinstance(value, torch.Tensor) or str(value.dtype) not in ADDRESS_TYPES:
        return []
    numbers = value.flatten().tolist() if value.numel() <= TABLE_LIMIT else []
    return [(f"{name}[{index}]", number) for index, number in enumerate(numbers) if number >= LOWEST_ADDRESS]


class _LiveTensors:
    """Finds a tensor by an address. Listing all objects is slow, so the last list is tried first."""

    _known: Sequence["weakref.ref[torch.Tensor]"] = ()

    def __init__(self) -> None:
        self._listed = False
        self._index()

    def holding(self, address: int) -> torch.Tensor | None:
        position = bisect.bisect_right(self._starts, address) - 1
        if position >= 0 and address < self._buffers[position].end:
            return self._buffers[position].tensor
        if self._listed:
            return None
        self._listed = True
        _LiveTensors._known = [weakref.ref(found) for found in gc.get_objects() if has_storage(found)]
        self._index()
        return self.holding(address)

    def _index(self) -> None:
        tensors = (tensor for known in self._known if (tensor := known()) is not None)
        buffers = (Buffer.of("", tensor) for tensor in tensors)
        self._buffers = sorted(buffers, key=lambda buffer: (buffer.start, buffer.end))
        self._starts = [buffer.start for buffer in self._buffers]
