"""Resolves a relative path in the settings from the file's folder, not from where oddlane starts."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo


def beside_the_file(path: Path, info: ValidationInfo) -> Path:
    file = (info.context or {}).get("file")
    return (file.parent / path.expanduser()).absolute() if file else path.expanduser()


SettingsPath = Annotated[Path, AfterValidator(beside_the_file)]
