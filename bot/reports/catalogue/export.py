"""Exports a failure as one script that needs no oddlane: the case, then the code to call it.

A case that only launches a kernel gets a target of a few lines. Any other needs its real target, whose
modules follow at the end as comments.
"""

import ast
from collections.abc import Iterator, Sequence
from pathlib import Path

from oddlane import repro
from oddlane.bot.reports.catalogue.wording import environment
from oddlane.bot.reports.text import printable
from oddlane.jobs.catalogue.case import Case, declarations
from oddlane.jobs.catalogue.catalogue import Catalogue, TargetSpec
from oddlane.jobs.catalogue.report import Call, CaseResult, Report
from oddlane.jobs.suite.matrix import Column
from oddlane.repro.targets import BUILT_IN

PACKAGE = Path(repro.__file__).parent

SMALL_TARGET = """\
class Target:
    name = {name!r}
    device = {device!r}

    def expect(self, got, want, what="", *, rtol=0.0, atol=0.0):
        wrong = differences(got, want, rtol, atol)
        assert not wrong, f"{{what}}: {{wrong}}" if what else wrong

    def require(self, condition, why):
        if not condition:
            print(why)
            raise SystemExit(125)

    def record(self, **noted):
        pass


if __name__ == "__main__":
{seeding}    check({arguments})
"""

REAL_TARGET = """\
def real_target():
    \"\"\"Unpacks the modules that follow as comments.\"\"\"
    import pathlib, pkgutil, re, sys, tempfile

    folder = pathlib.Path(tempfile.mkdtemp())
    pieces = re.split(r"(?m)^#> (.*)\\n", pathlib.Path(__file__).read_text(encoding="utf-8"))
    for name, text in zip(pieces[1::2], pieces[2::2]):
        file = folder / "_oddlane" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(re.sub(r"(?m)^#\\| ?", "", text), encoding="utf-8")
    sys.path.insert(0, str(folder))
    return pkgutil.resolve_name("_oddlane.targets.{location}")({name!r}, {options!r}, {tools!r})


if __name__ == "__main__":
    target = real_target()
    target.prepare()
    target.check_available()
    target.backend = {backend!r}
{seeding}    with target.running(dict({parameters})):
        check({arguments})
"""


def export_failures(catalogue: Catalogue, columns: Sequence[Column], path: Path) -> list[Path]:
    """Writes each failure into a folder, or only the first if `path` ends in .py. Returns the files."""
    failures = {
        result.key: (result, column.report)
        for column in columns
        for result in column.report.results
        if result.outcome == "fail"
    }
    written = []
    for result, report in list(failures.values())[: 1 if path.suffix == ".py" else None]:
        name = f"{result.case}_on_{result.target}.py".replace("/", "_").replace("-", "_")
        file = path if path.suffix == ".py" else path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(standalone(catalogue, result, report), encoding="utf-8")
        written.append(file)
    return written


def standalone(catalogue: Catalogue, result: CaseResult, report: Report) -> str:
    case, spec = catalogue.case(result.case), catalogue.all_targets[result.target]
    call = result.failing_call or Call(backend="", arguments="")
    seen = f"Fails on {result.target}, with {environment(report)}:\n{printable(result.detail)}"
    interpreted = spec.like == "interpreter" or (spec.like, report.environment["device"]) == (
        "inductor",
        "cpu",
    )
    variables = spec.variables | ({"TRITON_INTERPRET": "1"} if interpreted else {})
    setup = [f"os.environ[{name!r}] = {value!r}" for name, value in variables.items()]
    setup = [*(["import os", ""] if setup else []), *setup, *(f"import {module}" for module in spec.imports)]
    seeding = "    torch.manual_seed(0)\n" if "import torch" in case.text.splitlines() else ""
    if spec.like in ("cuda", "interpreter"):
        ending = _small_target(result.target, spec, call, seeding)
    else:
        ending = _real_target(result.target, spec, call, seeding, catalogue.tools)
    heading = "".join(f"# {line}\n" for line in seen.splitlines())
    return f"{heading}{_with_setup(case, setup)}\n\n# Calls the case as oddlane did.\n\n{ending}"


def _with_setup(case: Case, setup: list[str]) -> str:
    """Returns the case's source with `setup` before its imports, and without KIND, TARGETS and TWIN."""
    tree, lines = ast.parse(case.text), case.text.rstrip().split("\n")
    opening = [
        node for node in tree.body if node is tree.body[0] or getattr(node, "module", "") == "__future__"
    ]
    for node in reversed(declarations(tree).values()):
        del lines[node.lineno - 1 : node.end_lineno]
    start = opening[-1].end_lineno
    lines[start:start] = ["", *setup] if setup else []
    return "\n".join(lines) + "\n"


def _small_target(name: str, spec: TargetSpec, call: Call, seeding: str) -> str:
    comparison = (PACKAGE / "targets" / "compare.py").read_text(encoding="utf-8").partition("\n\n")[2]
    device = "cpu" if spec.like == "interpreter" else spec.device or "cuda"
    arguments = ", ".join(filter(None, ["Target()", call.arguments]))
    code = SMALL_TARGET.format(name=name, device=device, seeding=seeding, arguments=arguments)
    return f"{comparison}\n\n{code}"


def _real_target(name: str, spec: TargetSpec, call: Call, seeding: str, tools: dict[str, str]) -> str:
    code = REAL_TARGET.format(
        location=BUILT_IN[spec.like],
        name=name,
        options=spec.options,
        tools=tools,
        seeding=seeding,
        backend=call.backend,
        parameters=call.arguments,
        arguments=", ".join(filter(None, ["target", call.arguments])),
    )
    files: dict[Path, str] = {}
    _gather(PACKAGE / "targets" / BUILT_IN[spec.like].partition(":")[0], files)
    return code + "".join(
        f"\n#> {file.relative_to(PACKAGE)}\n" + "\n".join(f"#| {line}".rstrip() for line in text.split("\n"))
        for file, text in files.items()
    )


def _gather(module: Path, files: dict[Path, str]) -> None:
    """Adds a module, given with no suffix, to `files`, with all of our modules that it imports."""
    file = module / "__init__.py" if module.is_dir() else module.with_suffix(".py")
    if file.is_file() and file not in files:
        files[file] = file.read_text(encoding="utf-8")
        for imported in _relative_imports(file, files[file]):
            _gather(imported, files)


def _relative_imports(file: Path, text: str) -> Iterator[Path]:
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = file.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            yield module
            yield from (module / alias.name for alias in node.names)
