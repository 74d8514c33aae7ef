"""Appends events to the run's trace, one line of JSON each, at once: the process may crash next."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ..harness.prelude import TRACE

MOST_IR_BYTES = 16 << 20
_ir_bytes = 0


def write(kind: str, name: str = "", value: Any = None) -> None:
    with open(os.environ[TRACE], "a", encoding="utf-8") as file:  # noqa: PTH123
        file.write(json.dumps([kind, name, value]) + "\n")


def write_ir(stage: str, text: str, *, kind: str = "ir") -> None:
    global _ir_bytes
    _ir_bytes += len(text)
    if _ir_bytes <= MOST_IR_BYTES:
        write(kind, stage, text)


def write_options(owner: str, options: Mapping[str, Any]) -> None:
    plain = {name: value for name, value in options.items() if isinstance(value, int | float | str | None)}
    write("options", owner, plain)


@contextmanager
def step(name: str) -> Iterator[None]:
    write("enter", name)
    try:
        yield
    except BaseException:
        write("raise", name)
        raise
    write("leave", name)
