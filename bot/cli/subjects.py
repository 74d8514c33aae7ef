"""What a SUBJECT on the command line names: a case, a script, a pytest node or a command."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.check.kinds import ONLY_WHEN_LARGE, aim_named, kinds_named
from oddlane.jobs.check.subject import python_arguments
from oddlane.jobs.errors import UsageError
from oddlane.jobs.model import (
    CaseTest,
    CheckTest,
    CommandTest,
    PytestTest,
    ScriptTest,
    Test,
)


def subject_named(typed: str | None, rest: Sequence[str], catalogue: Catalogue, *, in_checkout: bool) -> Test:
    """`rest` is what followed `--`: a command, or a script's arguments."""
    if typed is None:
        if not rest:
            raise UsageError("Name a case, a script or a pytest node id, or give a command after `--`.")
        return CommandTest(argv=tuple(rest))
    test = _named(typed.strip(), catalogue, in_checkout)
    if isinstance(test, ScriptTest):
        return test.model_copy(update={"arguments": tuple(rest)})
    if rest:
        raise UsageError(f"Give either {typed} or a command after `--`, not both.")
    return test


def checked(
    test: Test, only: Sequence[str] = (), large: bool = False, finding: str | None = None
) -> CheckTest:
    match test:
        case ScriptTest():
            argv: tuple[str, ...] = (str(test.path), *test.arguments)
        case PytestTest():
            argv = ("-m", "pytest", test.node)
        case CommandTest():
            argv = python_arguments(test.argv)
        case _:
            raise UsageError("--check takes a script or a pytest node id, not a case.")
    aim = None if finding is None else aim_named(finding)
    large = large or bool(aim and aim.startswith(f"{ONLY_WHEN_LARGE}:"))
    return CheckTest(argv=argv, only=kinds_named(only), large=large, finding=aim)


def _named(typed: str, catalogue: Catalogue, in_checkout: bool) -> Test:
    if catalogue.has_case(typed):
        return CaseTest(case=catalogue.case(typed).id)
    path = Path(typed.partition("::")[0])
    exists = os.path.exists(path)  # noqa: PTH110 (Path.exists raises for a name that is too long)
    if not exists and path.suffix != ".py":
        return CaseTest(case=catalogue.case(typed).id)
    if not exists and not in_checkout:
        raise UsageError(f"There is no file {path}.")
    if "::" in typed or path.is_dir() or (exists and holds_only_tests(path)):
        return PytestTest(node=typed)
    if path.suffix.lower() != ".py":
        raise UsageError(f"{path} is not a Python script. To run it as a command, put it after `--`.")
    return ScriptTest(path=path.absolute() if exists and in_checkout else path)


def holds_only_tests(path: Path) -> bool:
    """Run as a script, such a file would pass everywhere without testing anything."""
    text = path.read_text(errors="replace")
    has_tests = re.search(r"^(def test|class Test)", text, re.MULTILINE)
    return bool(has_tests) and not re.search(r"__main__|^test\w*\(", text, re.MULTILINE)
