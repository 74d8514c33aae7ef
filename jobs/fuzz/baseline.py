"""The findings that a user already knows of, kept in a file. What `fuzz --json` prints is one too."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from oddlane.jobs.errors import UsageError
from oddlane.jobs.files import replace_text
from oddlane.repro.fuzz.task import Cause


class _Entry(BaseModel):
    id: str
    signature: str = ""
    features: tuple[str, ...] = ()


class _Baseline(BaseModel):
    version: Literal[1] = Field(alias="schema")
    findings: list[_Entry]


def read_baseline(path: Path) -> list[Cause]:
    try:
        baseline = _Baseline.model_validate(json.loads(path.read_bytes()))
    except OSError as error:
        raise UsageError(
            f"The baseline {path} can't be read: {error.strerror}. --save-baseline makes one."
        ) from None
    except ValueError as error:
        cause = str(error)
        if isinstance(error, ValidationError):
            first = error.errors()[0]
            cause = ": ".join([*map(str, first["loc"]), first["msg"]])
        raise UsageError(f"{path} is not a baseline of `fuzz`: {cause}. --save-baseline makes one.") from None
    return [Cause(entry.id, entry.signature, entry.features) for entry in baseline.findings]


def write_baseline(causes: Iterable[Cause], path: Path) -> None:
    entries = [vars(cause) for _, cause in sorted({cause.id: cause for cause in causes}.items())]
    replace_text(path, json.dumps({"schema": 1, "findings": entries}, indent=2) + "\n")
