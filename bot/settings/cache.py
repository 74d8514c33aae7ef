"""The `[cache]` table."""

import re
from typing import Annotated

from pydantic import BeforeValidator, ByteSize, Field, TypeAdapter

from oddlane.jobs.data import Data


def parse_size(typed: object) -> int:
    """Parses a size such as "50 GB". A bare number is refused: `limit = 50` does not mean bytes."""
    text = str(typed).strip()
    if not re.fullmatch(r"0|\d{1,15}(\.\d+)? *(b|[kmgt](i?b)?)", text, re.IGNORECASE):
        raise ValueError(f'{text!r} is not a size with a unit, such as "50 GB" or "512MiB"')
    return TypeAdapter(ByteSize).validate_python(text if text[-1] in "0bB" else f"{text}B")


class CacheTable(Data):
    limit: Annotated[int, BeforeValidator(parse_size)] = 50 * 10**9
    """In bytes."""
    build_minutes: float = Field(default=360, gt=0, allow_inf_nan=False)
    """The time limit of one build."""
