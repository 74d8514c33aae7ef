"""An issue that is ready to file, from what `explain`, `reduce` and `bisect` found."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oddlane.bot.reports import bisection, explain
from oddlane.bot.reports import markdown as md
from oddlane.bot.reports import reduce as reduced
from oddlane.bot.reports.bisection.naming import name_of, replay, short
from oddlane.bot.reports.bisection.pages import MarkdownPage, Page, TerminalPage
from oddlane.bot.reports.text import count, shorten
from oddlane.bot.scripts.cells import parsed
from oddlane.jobs.bisect.request import Request
from oddlane.jobs.bisect.result import Change, Result
from oddlane.jobs.explain.result import Explanation
from oddlane.jobs.model import ScriptTest, Test
from oddlane.jobs.reduce.result import Reduction

FOOTER = "Written by `oddlane report`."
LONGEST_SCRIPT = 20_000
LONGEST_TITLE = 120
MOST_NAMED_CALLS = 2
TRITON_CALL, TORCH_CALL = re.compile(r"(tl|libdevice)\.[\w.]+"), re.compile(r"(torch|F)\.[\w.]+")
PLUMBING = ("arange", "cdiv", "compile", "full", "load", "program_id", "store", "tensor", "zeros")


@dataclass(frozen=True)
class Bisection:
    request: Request
    result: Result
    options: tuple[str, ...] = ()
    builds: int = 0
    runs: int = 0

    @property
    def change(self) -> Change | None:
        """The change for the worse, if one was found."""
        return next((each for each in self.result.changes if each.direction != "fixed"), None)


@dataclass
class Findings:
    """The results of the three tools. For one that could not run, the field holds the reason."""

    test: Test
    text: str
    """The subject's source."""
    explanation: Explanation | str = ""
    reduction: Reduction | str = ""
    bisection: Bisection | str = ""
    helps_small_script: bool | None = None
    """Whether the first workaround, which was found for the subject, makes the small script pass too."""

    @property
    def fails(self) -> bool:
        return self.failing is not None or self.change is not None

    @property
    def failing(self) -> Explanation | None:
        found = self.explanation
        return found if isinstance(found, Explanation) and found.verdict not in ("passes", "unable") else None

    @property
    def small(self) -> Reduction | None:
        found = self.reduction
        return found if isinstance(found, Reduction) and found.verdict == "reduced" else None

    @property
    def change(self) -> Change | None:
        return self.bisection.change if isinstance(self.bisection, Bisection) else None

    @property
    def script(self) -> str:
        return self.small.script if self.small else self.text


def title(findings: Findings, page: Page | None = None) -> str:
    """Returns the issue's title, as plain text unless a page is given."""
    page, failing, change = page or TerminalPage(), findings.failing, findings.change
    if failing is None:
        assert isinstance(findings.bisection, Bisection) and change
        return bisection.headline(findings.bisection.request, change, page)
    words = [_symptom(page, findings, failing)]
    if failing.stopped_in and failing.layer != "triton-frontend":
        words.append(f"in {page.code(failing.stopped_in)}")
    elif failing.switches and failing.switches[0].role != "may-only-expose":
        words.append(f"({page.code(failing.switches[0].name)})")
    if change and not (change.candidates and len(change.path) == 1):
        words.append(f"since {page.prose(change.path[0].project)} {page.prose(short(change.path[0].after))}")
    return " ".join(words)


def _symptom(page: Page, findings: Findings, failing: Explanation) -> str:
    """Names the kind of failure and what it comes from. Its values belong in the body."""
    said = (findings.small.detail if findings.small else failing.failure).partition("\n")[0]
    if findings.test.kind == "case":
        return f"{page.code(name_of(findings.test))} fails"
    source = _operations(page, findings.script) or page.code(name_of(findings.test))
    if "by-output" in failing.notes:
        return f"Different output from {source}"
    if said.startswith("it crashed"):
        return f"Crash with {source}"
    if said.startswith("AssertionError") and not failing.stopped_in and failing.basis != "launch":
        return f"Wrong result from {source}"
    return page.code(shorten(said or name_of(findings.test), LONGEST_TITLE))


def _operations(page: Page, script: str) -> str:
    """Names the few operations that a script's kernel or compiled function calls, or else what that is."""
    tree = parsed(script)
    nodes = [] if isinstance(tree, SyntaxError) else [*ast.walk(tree)]
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.Lambda)]
    calls = [
        ast.unparse(node.func)
        for function in functions
        for node in ast.walk(function)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
    ]
    is_compiled = "torch.compile" in script
    names = [
        name for name in dict.fromkeys(calls) if (TORCH_CALL if is_compiled else TRITON_CALL).fullmatch(name)
    ]
    telling = [name for name in names if name.rpartition(".")[2] not in PLUMBING]
    listed = " and ".join(map(page.code, telling)) if len(telling) <= MOST_NAMED_CALLS else ""
    if is_compiled:
        return " of ".join(filter(None, [page.code("torch.compile"), listed]))
    return listed or ("a Triton kernel" if names else "")


def markdown(findings: Findings) -> str:
    sections = {
        "To reproduce": _to_reproduce(findings),
        "What goes wrong": _what_goes_wrong(findings),
        "When it began": _when_it_began(findings),
        "Where it goes wrong": _where(findings),
        "Environment": _environment(findings),
    }
    parts = [f"# {title(findings, MarkdownPage())}"]
    for heading, section in sections.items():
        if body := [*filter(None, section)]:
            parts += [f"## {heading}", *body]
    return "\n\n".join([*parts, FOOTER]) + "\n"


def document(findings: Findings) -> dict[str, Any]:
    """Each part as its own command gives it, or null with the reason in `not_done`."""
    parts = {"explain": findings.explanation, "reduce": findings.reduction, "bisect": findings.bisection}
    return {
        "title": title(findings) if findings.fails else None,
        **{name: _part(part) for name, part in parts.items()},
        "not_done": {name: part for name, part in parts.items() if isinstance(part, str)},
    }


def _part(part: Explanation | Reduction | Bisection | str) -> dict[str, Any] | None:
    if isinstance(part, Bisection):
        command = replay(part.request, part.options)
        return bisection.document(part.result, builds=part.builds, runs=part.runs, replay=command)
    return None if isinstance(part, str) else part.model_dump(mode="json")


def _to_reproduce(findings: Findings) -> Iterator[str]:
    test, small, failing = findings.test, findings.small, findings.failing
    if len(findings.script) > LONGEST_SCRIPT:
        yield f"{md.code(name_of(test))} is too long to show here, so attach it."
    elif findings.script:
        yield md.block(findings.script, "python", LONGEST_SCRIPT)
    if small:
        yield " ".join(
            [f"It was reduced from {count(small.original_lines, 'line')}.", *reduced.remarks(small)]
        )
    else:
        why = findings.reduction if isinstance(findings.reduction, str) else findings.reduction.detail
        yield f"This is {md.code(name_of(test))} as it was given. It was not reduced: {md.prose(why)}"
    if test.kind == "script" and test.arguments:
        yield f"Its arguments are {md.code(' '.join(test.arguments))}."
    if test.kind == "case":
        command = md.code(f"oddlane run {test.case} --export repro.py")
        yield f"{command} makes it a script that needs no oddlane."
    if failing and failing.target == "interpreter" and failing.layer == "triton-frontend" and not small:
        yield reduced.how_to_interpret(findings.script)


def _what_goes_wrong(findings: Findings) -> Iterator[str]:
    if findings.small:
        yield md.block(findings.small.detail)
    elif failing := findings.failing:
        yield md.block(failing.failure, "diff" if "by-output" in failing.notes else "text")


def _when_it_began(findings: Findings) -> Iterator[str]:
    if isinstance(found := findings.bisection, str):
        yield f"That was not searched for: {md.prose(found)}"
        return
    request = found.request
    # The script's folder is of no use to a reader, and may be private.
    if isinstance(test := request.test, ScriptTest):
        request = request.model_copy(update={"test": test.model_copy(update={"path": Path(test.path.name)})})
    whole = bisection.markdown(request, found.result, found.options)
    if findings.failing and found.change:
        yield bisection.summary(request, found.result, found.change)
        yield md.folded("The search, on the script as it was given", whole)
    else:
        yield whole


def _where(findings: Findings) -> Iterator[str]:
    if isinstance(found := findings.explanation, str):
        yield f"Those were not searched for: {md.prose(found)}"
        return
    if found.verdict == "unable":
        yield f"Those could not be searched for. {md.prose(found.failure)}"
        return
    yield f"{explain.heading(found)}."
    yield from (each for each in explain.findings(MarkdownPage(), found) if each != explain.NO_CANDIDATE)
    if findings.helps_small_script is not None:
        verb = (
            "makes the small script pass too"
            if findings.helps_small_script
            else "does not make the small script pass"
        )
        yield f"That was found on the script as it was given. The first workaround {verb}."


def _environment(findings: Findings) -> Iterator[str]:
    """Shows the failing run's environment. With no such run, the bisection's report has one."""
    if failing := findings.failing:
        yield md.block(explain.environment(failing).replace(", ", "\n"))
