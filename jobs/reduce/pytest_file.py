"""Turns a pytest file into a script that calls its first failing test, with that test's arguments."""

import ast
from dataclasses import dataclass

from pydantic import ValidationError

from oddlane.jobs.data import Data
from oddlane.jobs.errors import UnableError
from oddlane.jobs.model import Run
from oddlane.jobs.reduce import syntax
from oddlane.jobs.reduce.judge import render
from oddlane.jobs.reduce.running import Failure, Runner, Side


class _Call(Data):
    name: str
    function: str
    arguments: dict[str, str | None]
    """Python for each parameter and fixture, where there is any."""
    line: int | None = None


@dataclass(frozen=True)
class FailingTest:
    name: str
    script: ast.Module
    signature: str
    """Under pytest."""
    line: int | None

    def fails_alike(self, run: Run) -> bool:
        """Whether a run of the script fails as the test did. It lacks conftest.py and automatic fixtures."""
        text = render(self.script)
        failure = Failure.of(run, text)
        if run.outcome != "fail" or not (self.line and failure.lines):
            return run.outcome == "fail" and run.signature == self.signature
        kind, _, message = failure.kind.partition(" | ")
        there = syntax.statements_at(self.script, text, failure.lines[-1])
        return (
            f" | {kind} | " in self.signature
            and self.signature.endswith(f" | {message}")
            and any(each.lineno <= self.line <= (each.end_lineno or 0) for each in there)
        )


def first_failing(runner: Runner, side: Side, node: str, tree: ast.Module) -> FailingTest | None:
    """None if all the tests pass."""
    run, said = runner.run_pytest(node, side)
    if run.outcome == "pass":
        return None
    try:
        call = _Call.model_validate_json(said if run.outcome == "fail" else b"")
    except ValidationError:
        raise UnableError(f"The subject could not run: {run.detail}") from None
    if unwritten := [name for name, value in call.arguments.items() if value is None]:
        raise UnableError(
            f"{call.name} takes {', '.join(unwritten)}, which can't be written as Python. "
            "Give a script that calls the test."
        )
    arguments = ", ".join(f"{name}={value}" for name, value in call.arguments.items())
    ending = ast.parse(f"{call.function}({arguments})").body
    script = syntax.replace(tree, dict.fromkeys(_for_pytest(tree), ()))
    return FailingTest(
        call.name, syntax.changed(script, body=[*script.body, *ending]), run.signature, call.line
    )


def _for_pytest(tree: ast.Module) -> list[ast.AST]:
    """The marks, and a block that would start pytest."""
    decorators = (d for each in syntax.statements(tree) for d in getattr(each, "decorator_list", ()))
    marks = [each for each in decorators if syntax.text(each).startswith(("pytest.mark.", "mark."))]
    return [*marks, *(each for each in tree.body if syntax.heading(each) == "if __name__ == '__main__':")]
