"""Shares items that are expensive to make among threads, and closes the least recently used idle ones."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar


class Perishable(Protocol):
    @property
    def alive(self) -> bool: ...


Item = TypeVar("Item", bound=Perishable)


@dataclass
class Slot(Generic[Item]):
    item: Item | None = None
    users: int = 0
    making: threading.Lock = field(default_factory=threading.Lock)
    closing: ExitStack = field(default_factory=ExitStack)


class Pool(Generic[Item]):
    def __init__(self, idle_kept: int) -> None:
        self._idle_kept = idle_kept
        self._slots: dict[Hashable, Slot[Item]] = {}
        self._lock = threading.Lock()

    @contextmanager
    def borrow(self, key: Hashable, make: Callable[[], AbstractContextManager[Item]]) -> Iterator[Item]:
        """Lends the item for a key. Threads share it, and it is made again if it has died."""
        with self._lock:
            slot = self._slots.pop(key, Slot())
            self._slots[key] = slot
            slot.users += 1
        try:
            with slot.making:
                if slot.item is None or not slot.item.alive:
                    slot.item = slot.closing.enter_context(make())
                item = slot.item
            yield item
        finally:
            with self._lock:
                slot.users -= 1
            self._trim(self._idle_kept)

    def close(self) -> None:
        self._idle_kept = 0
        self._trim(0)

    def _trim(self, kept: int) -> None:
        with self._lock:
            idle = [key for key, slot in self._slots.items() if not slot.users]
            dropped = [self._slots.pop(key) for key in idle[: max(0, len(idle) - kept)]]
        for slot in dropped:
            slot.closing.close()
