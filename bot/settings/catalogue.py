"""The `[catalogue]` table: the user's own cases, targets and tools."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from oddlane.bot.settings.paths import SettingsPath, beside_the_file
from oddlane.jobs.catalogue.catalogue import Catalogue, TargetSpec
from oddlane.jobs.data import Data
from oddlane.repro.targets import BUILT_IN


def _path_or_name(program: str, info: ValidationInfo) -> str:
    """As in a shell, a name with no slash is looked for on PATH."""
    return str(beside_the_file(Path(program), info)) if "/" in program else program


Program = Annotated[str, AfterValidator(_path_or_name)]


class TargetTable(TargetSpec):
    tool: Program | None = None


class CatalogueTable(Data):
    folders: tuple[SettingsPath, ...] = ()
    targets: dict[str, TargetTable] = Field(default_factory=dict)
    tools: dict[str, Program] = Field(default_factory=dict)

    @field_validator("targets")
    @classmethod
    def _names_are_new(cls, targets: dict[str, TargetTable]) -> dict[str, TargetTable]:
        if taken := [name for name in targets if name.lower() in BUILT_IN]:
            raise ValueError(f"{taken[0]} is built in: give yours another name")
        return targets

    def catalogue(self) -> Catalogue:
        return Catalogue.model_validate(self.model_dump())
