"""Reads the settings file and the variables, and names what is wrong with them."""

import re
import tomllib
import typing
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from oddlane.bot.settings.model import Settings, SettingsFile, Variables
from oddlane.bot.settings.projects import ProjectTable
from oddlane.jobs.errors import UsageError
from oddlane.jobs.spelling import did_you_mean

LARGEST_BYTES = 1024 * 1024


def load(path: Path | None = None) -> Settings:
    try:
        variables = Variables()
    except ValidationError as error:
        wrong = [f"ODDLANE_{str(each['loc'][0]).upper()}: {each['msg']}." for each in error.errors()]
        raise UsageError(" ".join(wrong)) from None
    path = variables.config = path or variables.config
    if path is None:
        return Settings(variables, SettingsFile())
    try:
        return Settings(variables, SettingsFile.model_validate(_tables(path), context={"file": path}))
    except ValidationError as error:
        raise UsageError("\n".join(f"{path}: {_explain(each)}" for each in error.errors())) from None


def _tables(path: Path) -> dict[str, Any]:
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(LARGEST_BYTES + 1)
        if len(content) > LARGEST_BYTES:
            raise UsageError(f"{path}: a settings file may hold at most 1 MiB.")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path}: the settings file can't be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path}: this is not UTF-8, which TOML requires. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: this is not valid TOML: {error}.") from None
    except RecursionError:
        raise UsageError(f"{path}: its values are nested too deeply.") from None


def _explain(error: ErrorDetails) -> str:
    place = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        tables = {name: field.annotation for name, field in SettingsFile.model_fields.items()}
        for name, table in (tables | {"projects.NAME": ProjectTable}).items():
            if error["loc"][-1] in getattr(table, "model_fields", ()):
                return f"{place} is not a setting. {error['loc'][-1]} belongs under [{name}]."
        known = getattr(_type_at(error["loc"][:-1]), "model_fields", ())
        return f"{place} is not a setting.{did_you_mean(str(error['loc'][-1]), known)}"
    message = error["msg"].removeprefix("Value error, ").replace("a valid tuple", "a list").rstrip(".?")
    if error["type"] == "literal_error":
        allowed = re.findall(r"'([^']*)'", message)
        return f"{place}: {message}.{did_you_mean(str(error['input']), allowed)}"
    if error["type"] == "model_type":
        message = "Input should be a table"
    return f"{place}: {message}{'?' if error['msg'].endswith('?') else '.'}"


def _type_at(location: Sequence[str | int]) -> Any:
    """Follows keys through tables, and names and positions through tables and lists of tables."""
    kind: Any = SettingsFile
    for key in location:
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            kind = getattr(kind.model_fields.get(str(key)), "annotation", None)
        else:
            kind = next((each for each in reversed(typing.get_args(kind)) if each is not ...), None)
    return kind
