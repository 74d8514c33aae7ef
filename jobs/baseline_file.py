"""Reads and writes the JSON file of a baseline, for `run`, `check` and `fuzz` alike."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from oddlane.jobs.errors import UsageError
from oddlane.jobs.files import replace_text

SCHEMA = 1
LIMIT_MB = 20
LIMIT_BYTES = LIMIT_MB * 2**20

Model = TypeVar("Model", bound=BaseModel)


def read(path: Path, model: type[Model], command: str) -> Model:
    """Parses the file as a `model`. Unknown fields are ignored, so the command's `--json` output will do."""
    problem = f"{path} is not a baseline of `{command}`"
    try:
        with path.open("rb") as file:
            content = file.read(LIMIT_BYTES + 1)
        if len(content) > LIMIT_BYTES:
            raise ValueError(f"it is over the limit of {LIMIT_MB} MB")
        document = json.loads(content)
        if not isinstance(document, dict) or "schema" not in document:
            raise ValueError("it has no `schema`")
        if (schema := document["schema"]) != SCHEMA:
            raise UsageError(f"The baseline {path} has schema {schema!r}; this oddlane reads {SCHEMA}.")
        return model.model_validate(document, extra="ignore")
    except OSError as error:
        problem, cause = f"The baseline {path} can't be read", error.strerror
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except json.JSONDecodeError as error:
        cause = f"it is not JSON ({error})"
    except (ValueError, RecursionError) as error:
        cause = str(error)
    raise UsageError(f"{problem}: {cause}. `oddlane {command} --save-baseline` makes one.")


def write(path: Path, content: Mapping[str, object]) -> None:
    text = json.dumps({"schema": SCHEMA, **content}, indent=2) + "\n"
    if len(text) > LIMIT_BYTES:
        raise UsageError(
            f"{path} was not written: a baseline may hold {LIMIT_MB} MB. Split the run in parts."
        )
    replace_text(path, text)
