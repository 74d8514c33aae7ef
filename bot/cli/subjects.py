"""What a SUBJECT on the command line names: a case, a script, a report, a pytest node or a command."""

import os
from collections.abc import Sequence
from pathlib import Path

from oddlane.bot.scripts.files import REPORT_SUFFIXES, holds_only_tests, script_in
from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.check.as_test import python_arguments
from oddlane.jobs.check.kinds import ONLY_WHEN_LARGE, finding_named, kinds_named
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
    """Turns a SUBJECT into a test. `rest` is what followed `--`: a command, or a script's arguments."""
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
    wanted = None if finding is None else finding_named(finding)
    large = large or bool(wanted and wanted.startswith(f"{ONLY_WHEN_LARGE}:"))
    source = script_in(Path(argv[0])) if argv else None
    return CheckTest(argv=argv, source=source, only=kinds_named(only), large=large, finding=wanted)


def _named(typed: str, catalogue: Catalogue, in_checkout: bool) -> Test:
    if catalogue.has_case(typed):
        return CaseTest(case=catalogue.case(typed).id)
    path = Path(typed.partition("::")[0])
    if (source := script_in(path)) is not None:
        return ScriptTest(path=path, source=source)
    exists = os.path.exists(path)  # noqa: PTH110 (Path.exists raises for a name that is too long)
    if not exists and path.suffix != ".py":
        return CaseTest(case=catalogue.case(typed).id)
    if not exists and not in_checkout:
        raise UsageError(f"There is no file {path}.")
    if is_for_pytest(typed):
        return PytestTest(node=typed)
    if path.suffix.lower() != ".py":
        raise UsageError(f"{path} is not a Python script. To run it as a command, put it after `--`.")
    return ScriptTest(path=path.absolute() if exists and in_checkout else path)


def is_for_pytest(typed: str) -> bool:
    """Whether a path names a test, a folder of tests, or a file with nothing but tests."""
    path = Path(typed)
    if "::" in typed or path.is_dir():
        return True
    is_python = path.is_file() and path.suffix.lower() not in REPORT_SUFFIXES
    return is_python and holds_only_tests(path.read_text(errors="replace"))
