"""Plain data that says what to lay over a base environment. Any machine can follow it."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from jobs.data import Data
from jobs.history.diffs import Diff
from jobs.projects import Project


class Wheel(Data):
    """A release, or a prebuilt wheel from the nightly feed or from `wheel_url`."""

    kind: Literal["wheel"] = "wheel"
    project: Project
    version: str
    """For a wheel from `wheel_url`, the full id of its commit."""
    nightly: bool = False

    @property
    def revision(self) -> str:
        return self.version

    @property
    def index(self) -> str | None:
        return self.project.nightly_index if self.nightly else self.project.index

    @property
    def url(self) -> str | None:
        template = self.project.wheel_url if re.fullmatch(r"[0-9a-f]{40,64}", self.version) else None
        return template and template.replace("{commit}", self.version)


class Overlay(Data):
    """A commit's Python tree on the native parts of a wheel."""

    kind: Literal["overlay"] = "overlay"
    project: Project
    commit: str
    wheel: Wheel | None
    """None means the package that the base environment has."""
    diffs: tuple[Diff, ...] = ()

    @property
    def revision(self) -> str:
        return self.commit


class Patch(Data):
    """A wheel with the Python part of some diffs applied to it."""

    kind: Literal["patch"] = "patch"
    project: Project
    wheel: Wheel
    diffs: tuple[Diff, ...]

    @property
    def revision(self) -> str:
        return self.wheel.version


BuildKind = Literal["shared", "clean", "none"]
"""`shared` may reuse the native build of another commit, `clean` never does, and `none` is the checkout."""


class Build(Data):
    kind: Literal["build"] = "build"
    project: Project
    commit: str
    trusted: bool = True
    """False for a pull request's code: such a build is never reused as a trusted one."""
    how: BuildKind = "shared"
    diffs: tuple[Diff, ...] = ()

    @property
    def revision(self) -> str:
        return self.commit


Source = Annotated[Wheel | Overlay | Patch | Build, Field(discriminator="kind")]


class Recipe(Data):
    sources: tuple[Source, ...] = ()
    """The first is the revision under test. None at all means the base as it is."""
    companions: tuple[str, ...] = ()
    """Requirements to meet, on top of those of the releases in it. A search holds them still with this."""
    python: Path | None = None
    """The user's own environment. None means the active one if it will do, else one that oddlane keeps."""
    kernels: bool = True
    """The subject needs torch and Triton."""
