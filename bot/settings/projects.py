"""A `[projects.NAME]` table: a project's own keys, and what the bot may do in its repository."""

from pathlib import Path
from typing import Literal

from pydantic import ValidationInfo, field_validator

from oddlane.bot.settings.github import RepositoryKeys
from oddlane.bot.settings.paths import SettingsPath, beside_the_file
from oddlane.jobs.history.clones import is_url
from oddlane.jobs.projects import BUILT_IN, Project


class ProjectTable(RepositoryKeys, Project):
    name: str = ""
    like: Literal["triton", "torch", "llvm"] | None = None
    """A built-in project whose table this one starts from, as a fork of Triton would."""
    python: SettingsPath | None = None

    @field_validator("like", mode="before")
    @classmethod
    def _fold(cls, like: object) -> object:
        return like.strip().lower() if isinstance(like, str) else like

    @field_validator("nightly_index", "cuda_nightly_index", mode="before")
    @classmethod
    def _blank_means_no_feed(cls, url: object) -> object:
        return url.strip() or None if isinstance(url, str) else url

    @field_validator("clone")
    @classmethod
    def _locate(cls, clone: str, info: ValidationInfo) -> str:
        return clone.strip() if is_url(clone) else str(beside_the_file(Path(clone.strip()), info))

    def project(self, name: str) -> Project:
        inherited = BUILT_IN.get(self.like or name, Project(name=name))
        implied: dict[str, object] = {}
        if self.package or self.wheel_url:
            implied["module"] = inherited.module or (self.python_tree and Path(self.python_tree).name)
        if self.like:
            implied |= {"nightly_index": None, "cuda_nightly_index": None, "default_release": None}
        renamed = self.package not in (None, inherited.package)
        if renamed or self.model_fields_set & {"nightly_index", "wheel_url"}:
            # Its own wheels replace the built-in feeds.
            implied |= {"nightly_index": None, "cuda_nightly_index": None}
        if self.repository:
            web = f"https://github.com/{self.repository}"
            implied |= {"web": web, "clone": f"{web}.git"}
        given = {key: getattr(self, key) for key in self.model_fields_set & Project.model_fields.keys()}
        return inherited.model_copy(update=implied | given | {"name": name})
