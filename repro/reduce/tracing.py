"""Records the last value of each expression of a script that `jobs.reduce.tracing` has rewritten."""

import atexit
from contextlib import suppress
from typing import Any

from . import literals, trial

LARGEST_COPY = 1 << 16

_values: dict[int, Any] = {}
_varying: set[int] = set()


def seen(number: int, value: Any) -> Any:
    with suppress(Exception):
        if literals.is_tensor(value):
            copy = value.detach().clone() if value.numel() <= LARGEST_COPY else value.detach()
            _values[number] = copy.requires_grad_(value.requires_grad)
        elif (text := literals.plain(value)) and len(text) <= literals.LONGEST:
            if _values.get(number, text) != text:
                _varying.add(number)
            _values[number] = text
    return value


@atexit.register
def _report() -> None:
    described = {}
    for number, value in _values.items():
        with suppress(Exception):
            described[number] = _described(number, value)
    trial.answer(described)


def _described(number: int, value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        return {"forms": [value], "varies": number in _varying}
    return {"forms": literals.stand_ins(value), "shape": [*value.shape], "dtype": str(value.dtype)}
