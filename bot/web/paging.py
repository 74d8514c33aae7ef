"""One page of a long list."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

SIZE = 30
# Nine digits fit PostgreSQL's integer.
NUMBER = re.compile("[0-9]{1,9}")

Item = TypeVar("Item")


@dataclass(frozen=True)
class Paged(Generic[Item]):
    items: list[Item]
    number: int
    has_more: bool


def paged(asked: Mapping[str, str], read: Callable[[int, int], list[Item]]) -> Paged[Item]:
    """Reads the page that `?page=` names. `read` takes a limit and an offset."""
    typed = asked.get("page", "")
    number = max(1, min(int(typed), 10**6)) if NUMBER.fullmatch(typed) else 1
    items = read(SIZE + 1, (number - 1) * SIZE)
    return Paged(items[:SIZE], number, len(items) > SIZE)
