"""Makes docs/matrix.md: the catalogue on every Triton release, and on each mlir-opt that is at hand.

    python docs/make_matrix.py [--linalg-tool PATH] [--mlir-opt PATH]... [--keep FOLDER]

It installs every release of Triton. No GPU is needed.
"""

import argparse
import datetime
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

from packaging.version import Version

from oddlane.bot.settings.load import load
from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.environments.provider import Provider
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.history.index import Index
from oddlane.jobs.history.releases import releases
from oddlane.jobs.home import Home
from oddlane.jobs.model import Wheel
from oddlane.jobs.projects import TRITON
from oddlane.jobs.suite.matrix import environment_for
from oddlane.jobs.suite.run import plan, run_catalogue
from oddlane.repro.lowering.opt_tool import llvm_version

PAGE = Path(__file__).with_name("matrix.md")
TRITON_TARGETS = ("interpreter", "ptx", "amdgcn", "linalg")
INTRODUCTION = """\
# The matrix

What each Triton release and each `mlir-opt` does with a masked lane, a NaN and a stray index.
[Back ends](back-ends.md) explains the findings for compiled code. Nothing here ran on a GPU.

Made on {date} by `python docs/make_matrix.py`, with Python {python} and torch {torch},
on Triton {releases}.

Each line gives a case's result on the oldest release, then each release that changed it. "Drifts" means that
a habit does not hold, which is no bug. What the case saw is in brackets. For the detail, run
`oddlane run CASE --target TARGET --with triton==VERSION`.
"""

Columns = Mapping[str, Report]
"""By release, oldest first."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--linalg-tool", type=Path, default=Path(".tools/linalg/triton-adapter-opt"))
    parser.add_argument("--mlir-opt", type=Path, action="append", default=[], help="besides those on PATH")
    parser.add_argument("--keep", type=Path, help="keep results here, and run only new and edited cases")
    options = parser.parse_args()
    if not options.linalg_tool.is_file():
        parser.error(f"{options.linalg_tool} is missing. .ci/install/mlir.sh fetches it.")

    home = load().home
    with Provider(home) as provider:
        measure = partial(measure_column, home, provider, options.keep)
        tools = {"triton-shared-opt": str(options.linalg_tool.absolute())}
        by_triton = {
            version: measure(
                f"triton-{version}", TRITON_TARGETS, tools, Wheel(project=TRITON, version=version)
            )
            for version in releases(Index(home.cache), TRITON)
        }
        by_mlir = {
            version: measure(f"mlir-{version}", ["mlir"], {"mlir-opt": str(tool)})
            for version, tool in mlir_tools(options.mlir_opt).items()
        }
    PAGE.write_text(page(by_triton, by_mlir), encoding="utf-8")


def mlir_tools(named: Sequence[Path]) -> dict[str, Path]:
    on_path = [tool for folder in os.get_exec_path() for tool in Path(folder).glob("mlir-opt*")]
    by_version = {llvm_version(str(tool)).removesuffix("git"): tool.absolute() for tool in [*on_path, *named]}
    return {version: by_version[version] for version in sorted(by_version, key=Version)}


def measure_column(
    home: Home,
    provider: Provider,
    keep: Path | None,
    name: str,
    targets: Sequence[str],
    tools: dict[str, str],
    *wheels: Wheel,
) -> Report:
    print(name, file=sys.stderr)
    catalogue = Catalogue(tools=tools)
    work = plan(catalogue, (), targets)
    current = {case.id: case.content_hash for case, _ in work}

    file = keep / f"{name}.json" if keep else None
    report = Report(environment={}, results=())
    if file and file.exists():
        report = Report.model_validate_json(file.read_bytes())
    kept = [each for each in report.results if current.get(each.case) == each.case_hash]
    facts = report.environment
    fresh: Sequence[CaseResult] = ()
    if missing := sorted(current.keys() - {result.case for result in kept}):
        environment = environment_for(provider, catalogue, work, wheels, None)
        with Executor(home, catalogue=catalogue) as executor:
            report = run_catalogue(executor, environment, missing, targets)
        fresh = report.results
    if errors := [result for result in fresh if result.outcome == "error"]:
        sys.exit(f"{name}: {errors[0].case} could not run on {errors[0].target}: {errors[0].detail}")

    report = report.model_copy(update={"results": (*kept, *fresh), "environment": facts | report.environment})
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(report.model_dump_json(), encoding="utf-8")
    return report


def page(by_triton: Columns, by_mlir: Columns) -> str:
    facts = list(by_triton.values())[-1].environment
    made = {"date": datetime.date.today(), "python": facts["python"], "torch": facts["torch"]}
    parts = [INTRODUCTION.format(**made, releases=", ".join(by_triton))]
    for target in TRITON_TARGETS:
        used = [value for name, value in facts.items() if name.startswith(f"{target} ")]
        parts.append(section(target, ", with ".join(["By release of Triton", *used]), by_triton))
    answering = {
        version: report
        for version, report in by_mlir.items()
        if any(result.outcome != "unsupported" for result in report.results)
    }
    too_old = "".join(
        f". {version} can parse none of the cases" for version in by_mlir if version not in answering
    )
    parts.append(section("mlir", f"On LLVM {', '.join(answering)}{too_old}", answering))
    return "\n".join(parts)


def section(target: str, caption: str, columns: Columns) -> str:
    """A line for each case that changed or has something to show. Those that always pass are only named."""
    histories: dict[str, dict[str, CaseResult]] = {}
    for release, report in columns.items():
        for result in report.results:
            if result.target == target:
                histories.setdefault(result.case, {})[release] = result
    steady = [case for case in sorted(histories) if all(map(is_plain_pass, histories[case].values()))]
    listed = [
        line for case in sorted(histories.keys() - set(steady)) for line in case_lines(case, histories[case])
    ]

    lines = [f"## {target}", "", f"{caption}.", ""]
    if listed:
        lines += [*listed, ""]
    if steady:
        lines += [f"Pass in every release: {', '.join(map(link, steady))}.", ""]
    return "\n".join(lines)


def is_plain_pass(result: CaseResult) -> bool:
    return result.outcome == "pass" and not result.answer and not result.figures


def case_lines(case: str, history: Mapping[str, CaseResult]) -> Iterator[str]:
    yield f"- {link(case)}: {changes({release: in_words(result) for release, result in history.items()})}"
    for name in dict.fromkeys(name for result in history.values() for name in result.figures):
        figures = {
            release: f"{result.figures[name]:g}" if name in result.figures else "unknown"
            for release, result in history.items()
        }
        yield f"  - {name}: {changes(figures)}"


def in_words(result: CaseResult) -> str:
    failure = "**fails**" if result.kind == "promise" else "drifts"
    outcome = {"pass": "passes", "fail": failure}.get(result.outcome, result.outcome)
    return f"{outcome} ({result.answer})" if result.answer else outcome


def changes(by_release: Mapping[str, str]) -> str:
    """Such as "passes; fails from 3.4.0"."""
    (first, _), *later = ((text, next(same)) for text, same in groupby(by_release, by_release.__getitem__))
    return "; ".join([first, *(f"{text} from {release}" for text, release in later)])


def link(case: str) -> str:
    return f"[{case}](../repro/cases/{case.replace('-', '_')}.py)"


if __name__ == "__main__":
    main()
