"""What a case's file declares. docs/extending.md describes the format."""

import ast
import re
import tokenize
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from oddlane.jobs.data import Data, digest
from oddlane.jobs.errors import UsageError

Kind = Literal["promise", "habit"]
Edits = dict[str, str]
DECLARED = ("KIND", "TARGETS", "TWIN")
SOURCE_LINE = re.compile(r"^Sources?:\s*(\S.*)", re.MULTILINE | re.IGNORECASE)


class Case(Data):
    id: str
    path: Path
    text: str
    kind: Kind
    targets: tuple[str, ...] = Field(min_length=1)
    summary: str
    source: str
    twin: Edits | dict[str, Edits] = Field(default_factory=dict)
    """Replacements that put the fault in on purpose: one set, or one set for each target."""

    @property
    def family(self) -> str:
        return self.id.partition("/")[0]

    @property
    def content_hash(self) -> str:
        return digest(self.text)

    def twin_text(self, *target_names: str) -> str:
        """Returns the source with TWIN's edits applied, using the first of these targets that has edits."""
        chosen = next((self.twin[name] for name in target_names if name in self.twin), self.twin)
        if not (isinstance(chosen, dict) and chosen and all(isinstance(new, str) for new in chosen.values())):
            raise UsageError(f"{self.path} has no TWIN for {target_names[0]}.")
        text = _without_prose(self.text)
        for old, new in chosen.items():
            if (count := text.count(old)) != 1:
                raise UsageError(
                    f"{self.path}: TWIN's {old!r} must occur once in the code, not {count} times."
                )
            text = text.replace(old, str(new))
        return text


def read_case(case_id: str, path: Path) -> Case:
    try:
        with tokenize.open(path) as file:
            text = file.read()
        tree = ast.parse(text, str(path))
    except (SyntaxError, ValueError, OSError) as error:
        raise UsageError(f"The case {path} can't be read: {error}") from None
    docstring = ast.get_docstring(tree)
    if not docstring:
        raise UsageError(f"The case {path} needs a docstring that states its rule.")
    if not any(isinstance(node, ast.FunctionDef) and node.name == "check" for node in tree.body):
        raise UsageError(f"The case {path} has no function `check`. Start a helper's file name with `_`.")
    source = SOURCE_LINE.search(docstring)
    described = {
        "summary": " ".join(SOURCE_LINE.sub("", docstring).split("\n\n")[0].split()),
        "source": source[1].strip() if source else "",
    }
    try:
        return Case.model_validate(
            {"id": case_id, "path": path, "text": text} | described | _declared(tree, path)
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(f"The case {path}: {str(first['loc'][0]).upper()}: {first['msg']}.") from None


def _declared(tree: ast.Module, path: Path) -> dict[str, object]:
    declared = {}
    for name, node in declarations(tree).items():
        try:
            declared[name.lower()] = ast.literal_eval(node.value)
        except ValueError:
            raise UsageError(
                f"The case {path}: {name} must be a literal, since it is read, not run."
            ) from None
    return declared


def declarations(tree: ast.Module) -> dict[str, ast.Assign]:
    return {
        node.targets[0].id: node
        for node in tree.body
        if isinstance(node, ast.Assign)
        and isinstance(node.targets[0], ast.Name)
        and node.targets[0].id in DECLARED
    }


def _without_prose(text: str) -> str:
    """Blanks the docstring and TWIN, which quote the code. Line numbers stay the same."""
    tree = ast.parse(text)
    lines = text.split("\n")
    for node in (tree.body[0], declarations(tree)["TWIN"]):
        for number in range(node.lineno - 1, node.end_lineno or node.lineno):
            lines[number] = ""
    return "\n".join(lines)
