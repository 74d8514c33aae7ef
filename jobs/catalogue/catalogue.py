"""Lists the built-in and the user's cases and targets, and selects among them."""

import fnmatch
from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import Field, field_validator

from oddlane import repro
from oddlane.jobs.catalogue.case import Case, read_case
from oddlane.jobs.data import Data
from oddlane.jobs.errors import UsageError
from oddlane.jobs.spelling import nearest, normalized, one_of, suggestion
from oddlane.repro.targets import BUILT_IN

BUILT_IN_CASES = Path(repro.__file__).resolve().with_name("cases")


class TargetSpec(Data):
    """A target that is based on a built-in one, and runs the same cases."""

    like: str
    device: str | None = None
    arch: str | None = None
    tool: str | None = None
    imports: tuple[str, ...] = ()
    """Modules that register the back end with torch or Triton."""
    variables: dict[str, str] = Field(default_factory=dict)

    @field_validator("like")
    @classmethod
    def _is_built_in(cls, like: str) -> str:
        if normalized(like) not in BUILT_IN:
            raise ValueError(f"must be one of {', '.join(BUILT_IN)}")
        return normalized(like)

    @property
    def options(self) -> dict[str, str]:
        return self.model_dump(include={"device", "arch", "tool"}, exclude_none=True)


class Catalogue(Data):
    folders: tuple[Path, ...] = ()
    """The user's own cases, as FAMILY/name.py."""
    targets: dict[str, TargetSpec] = Field(default_factory=dict)
    tools: dict[str, str] = Field(default_factory=dict)

    @property
    def all_targets(self) -> dict[str, TargetSpec]:
        return {name: TargetSpec(like=name) for name in BUILT_IN} | self.targets

    def target_name(self, typed: str) -> str:
        return one_of(typed, self.all_targets, "target")

    def targets_of(self, case: Case) -> tuple[str, ...]:
        """Returns the targets that the case names, then the user's targets that are `like` one of them."""
        try:
            named = [self.target_name(name) for name in case.targets]
        except UsageError as error:
            raise UsageError(f"The case {case.path}: TARGETS: {error}") from None
        alike = [name for name, target in self.targets.items() if target.like in named]
        return tuple(dict.fromkeys([*named, *alike]))

    def has_case(self, typed: str) -> bool:
        return normalized(typed) in self.files()

    def case(self, typed: str) -> Case:
        files = self.files()
        if several := fnmatch.filter(files, f"{normalized(typed).removesuffix('/')}/*"):
            raise UsageError(f"{typed!r} is a family. Name one of its cases, such as {several[0]}.")
        if normalized(typed) not in files:
            raise UsageError(_no_match(typed, files))
        return read_case(normalized(typed), files[normalized(typed)])

    def select(self, patterns: Sequence[str] = ()) -> list[Case]:
        """Returns the cases that match an id, a family or a glob. With no pattern, it returns all."""
        files = self.files()
        chosen = set() if patterns else set(files)
        for pattern in patterns:
            glob = normalized(pattern).removesuffix("/")
            matched = fnmatch.filter(files, glob) or fnmatch.filter(files, f"{glob}/*")
            if not matched:
                raise UsageError(_no_match(pattern, files))
            chosen.update(matched)
        return [read_case(case_id, files[case_id]) for case_id in sorted(chosen)]

    def files(self) -> dict[str, Path]:
        """Maps each case's id to its file. The family is the name of the file's folder."""
        files: dict[str, Path] = {}
        for folder in (BUILT_IN_CASES, *self.folders):
            if not folder.is_dir():
                raise UsageError(f"The folder of cases {folder} does not exist.")
            for path in sorted([*folder.glob("[!_.]*.py"), *folder.glob("[!_.]*/[!_.]*.py")]):
                case_id = normalized(f"{path.parent.name}/{path.stem}")
                if files.setdefault(case_id, path) != path:
                    raise UsageError(f"Two cases are called {case_id}: {files[case_id]} and {path}.")
        return files


def _no_match(typed: str, case_ids: Iterable[str]) -> str:
    # People leave the family out, so a bare name also leads to its case.
    names = {name: case_id for case_id in case_ids for name in (case_id, case_id.partition("/")[2])}
    names |= {family: family for family in {case_id.partition("/")[0] for case_id in case_ids}}
    near = nearest(normalized(typed), names)
    hint = suggestion(near and names[near])
    return f"No case matches {typed!r}.{hint} `oddlane cases` lists them all."
