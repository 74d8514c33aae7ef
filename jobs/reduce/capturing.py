"""Makes a script of the one launch or compiled graph that has a program's fault.

An exception or a crash is that of the last one. For a wrong result, one must differ from the reference on the
same inputs, and the program must get further once it is given the right result there.
"""

import ast
import builtins
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Literal

from oddlane.jobs.data import Data
from oddlane.jobs.environments.staging import STAGED
from oddlane.jobs.reduce import syntax
from oddlane.jobs.reduce.judge import Judge, has_code_elsewhere, launches, render
from oddlane.jobs.reduce.running import Failure, Side
from oddlane.repro.reduce import TOLERANCE

LARGE_LINES, LARGE_LINES_IF_COMPILED = 150, 40
"""A run of Inductor takes seconds, so a graph is worth capturing from a shorter script."""
SLOW_SECONDS = 60
ASSERT_CLOSE = ("AssertionError", "Tensor-likes are not close!")


class Input(Data):
    forms: tuple[str, ...]
    """Python for values like it, the simplest first."""
    exact: str | None = None
    """For the value itself. It is not for people to read."""


class Part(Data):
    kind: Literal["launch", "graph"]
    index: int
    definitions: str
    inputs: dict[str, Input]
    call: str

    @property
    def values(self) -> dict[str, str]:
        """As near to the real ones as can be."""
        return {name: each.exact or each.forms[-1] for name, each in self.inputs.items()}

    @property
    def is_exact(self) -> bool:
        """Outputs for other inputs than the real ones could not show that a launch is the cause."""
        return all(each.exact for each in self.inputs.values())

    def script(self, values: dict[str, str], ending: str) -> str:
        return "\n".join([self.definitions, *(f"{name} = {value}" for name, value in values.items()), ending])


class Recording(Data):
    count: int
    found: tuple[Part, ...]


def is_large(tree: ast.Module, judge: Judge) -> bool:
    """Whether it is long or slow, or has code elsewhere that no edit of the script could reach."""
    is_long = syntax.count_lines(render(tree)) > (LARGE_LINES if launches(tree) else LARGE_LINES_IF_COMPILED)
    return is_long or judge.first.seconds > SLOW_SECONDS or has_code_elsewhere(tree)


def captures(tree: ast.Module, judge: Judge) -> Iterator[tuple[Part, str]]:
    """Gives scripts that may fail as the program does."""
    capture = _Capture(render(tree), judge)
    if judge.bad.target and (judge.failure.in_compiler or (judge.reference and capture.raised)):
        yield from capture.scripts()


class _Capture:
    def __init__(self, program: str, judge: Judge) -> None:
        self._program, self._judge, self._runner = program, judge, judge.runner
        name, _, message = judge.first.detail.partition("\n")[0].partition(": ")
        self.raised = hasattr(builtins, name) and (name, message)

    def scripts(self) -> Iterator[tuple[Part, str]]:
        if recording := self._runner.ask(self._program, self._recording(), Recording):
            for part in recording.found:
                for script in self._scripts_of(part, recording.count):
                    yield part, script

    def _scripts_of(self, part: Part, count: int) -> Iterator[str]:
        if self._judge.failure.in_compiler:  # Such a fault seldom depends on the values.
            for at in (0, -1):
                yield part.script({name: each.forms[at] for name, each in part.inputs.items()}, part.call)
            return
        values = part.values
        if part.kind == "graph" and self._is_the_cause(part, "", count):
            script = part.script(values, _reporting(part, f"narrow({part.definitions!r}, "))
            for graph in filter(None, (self._runner.ask(script, self._judge.bad, Part), part)):
                if readable := _readable(graph, graph.values, partial(self._differs_from_eager, graph)):
                    yield graph.script(readable, self._comparison_with_eager(graph))
        elif part.kind == "launch" and part.is_exact and self._wrong_element(part, values):
            is_cause = self._is_the_cause(part, self._right_outputs(part, values), count)
            readable = _readable(part, values, partial(self._wrong_element, part)) if is_cause else None
            if readable:
                yield part.script(readable, self._check_of_one_element(part, readable))

    def _recording(self, **options: object) -> Side:
        return replace(
            self._judge.bad, options={"capture": {"raises": self._judge.failure.in_compiler, **options}}
        )

    def _is_the_cause(self, part: Part, outputs: str, count: int) -> bool:
        side = self._recording(fix=(part.index, outputs))
        run, fixed = self._runner.run(self._program, side), self._runner.ask(self._program, side, Recording)
        return run.outcome == "pass" or (fixed is not None and fixed.count > count)

    def _differs_from_eager(self, part: Part, values: dict[str, str]) -> bool:
        script = part.script(values, self._comparison_with_eager(part))
        if "unpacked" not in script:  # It may be the result, and the judge would then run it as rendered.
            script = render(syntax.parse(script))
        return Failure.of(self._runner.run(script, self._judge.bad), script).kind == self._judge.failure.kind

    def _right_outputs(self, part: Part, values: dict[str, str]) -> str:
        assert self._judge.reference
        script = part.script(values, _reporting(part, "send("))
        return self._runner.ask(script, self._judge.reference, str) or ""

    def _wrong_element(self, part: Part, values: dict[str, str]) -> tuple[int, list[int], str] | None:
        if not (right := self._right_outputs(part, values)):
            return None
        script = part.script(values, _reporting(part, f"compare({right!r}, "))
        return self._runner.ask(script, self._judge.bad, tuple[int, list[int], str])

    def _check_of_one_element(self, part: Part, values: dict[str, str]) -> str:
        wrong = self._wrong_element(part, values)
        assert wrong
        at, index, want = wrong
        margin = TOLERANCE * (1 + abs(float(want))) if "." in want else 0
        holds = (
            "got != got"
            if "nan" in want
            else f"abs(got - {want}) < {margin:.2g}"
            if margin
            else f"got == {want}"
        )
        got = f"got = {[*values][at]}{index or ''}.item()"
        return "\n".join(
            [part.call, got, self._check(holds, want.removeprefix('float("').removesuffix('")'))]
        )

    def _comparison_with_eager(self, part: Part) -> str:
        both = f"got = {part.call}\nwant = graph({', '.join(part.inputs)})"
        compared = f"got, want, rtol={TOLERANCE}, atol={TOLERANCE}, equal_nan=True"
        if self.raised == ASSERT_CLOSE:
            return f"{both}\ntorch.testing.assert_close({compared})"
        holds = f"torch.allclose({compared})"
        return f"{both}\n{self._check(holds, '{want}')}"

    def _check(self, holds: str, want: str) -> str:
        """Raises the program's exception, with its first line, so that both have one signature."""
        assert self.raised
        name, message = self.raised
        words = message.replace("{", "{{").replace("}", "}}") + f"\ngot {{got}}, want {want}"
        said = f"f{words!r}" if message else ""
        if name == "AssertionError":
            return f"assert {holds}, {said}".rstrip(", ")
        return f"if not ({holds}):\n    raise {name}({said})"


def _reporting(part: Part, opening: str) -> str:
    launch = part.call if part.kind == "launch" else ""
    return f"{launch}\nfrom {STAGED}.reduce import capture\ncapture.{opening}{', '.join(part.inputs)})"


def _readable(
    part: Part, values: dict[str, str], shows: Callable[[dict[str, str]], object]
) -> dict[str, str] | None:
    """Replaces each input by the simplest like it that still shows the fault. None if one has none."""
    for at in (0, -1):
        if shows(every := {name: each.forms[at] for name, each in part.inputs.items()}):
            return every
    for name, each in part.inputs.items():
        trials = ({**values, name: form} for form in dict.fromkeys(each.forms))
        if (simpler := next(filter(shows, trials), None)) is None:
            return None
        values = simpler
    return values
