"""Turns a parsed `bisect` command, from the terminal or from a comment, into a request."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from oddlane.bot.settings.model import Settings
from oddlane.jobs.bisect.request import OF_THE_COMPILER, Request
from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.errors import UsageError
from oddlane.jobs.model import CaseTest, CheckTest, PytestTest, ScriptTest, Test
from oddlane.jobs.projects import TORCH, Project
from oddlane.jobs.suite.run import needs_kernels, plan

READ_BYTES = 256 * 1024
MOST_HINTS = 20

NAMES = re.compile(r"(?:\.|\bimport +|\bfrom +)([A-Za-z_]\w{2,40})")


def bisection(
    settings: Settings,
    project: Project,
    test: Test,
    *,
    target: str | None,
    python: Path | None = None,
    folder: Path | None = None,
    hints: Sequence[str] = (),
    **fields: Any,
) -> Request:
    """Adds to the request's `fields` what follows from the settings and the test, which is in `folder`."""
    catalogue = settings.file.catalogue.catalogue()
    target = catalogue.target_name(target) if target else _target_for(fields.get("by"), project)
    if isinstance(test, CaseTest):
        kernels = needs_kernels(catalogue, plan(catalogue, [test.case], [target] if target else []))
    else:
        kernels = isinstance(test, CheckTest) or target is not None
    request = Request(
        project=project.model_copy(update={"kernels": project.kernels or kernels}),
        test=test,
        target=target,
        python=python or settings.python_for(project),
        pinned=_pinned(project, settings.projects),
        habit=isinstance(test, CaseTest) and catalogue.case(test.case).kind == "habit",
        words=tuple(sorted(set(NAMES.findall(_text(test, catalogue, folder))))),
        hints=tuple(dict.fromkeys(filter(None, (" ".join(each.split()) for each in hints))))[:MOST_HINTS],
        **fields,
    )
    request.check_by()
    if request.by in OF_THE_COMPILER and target and catalogue.all_targets[target].like == "interpreter":
        raise UsageError(f"--by {request.by} can't take --target {target}, which compiles nothing.")
    if request.figure:
        return request.model_copy(update={"test": test.model_copy(update={"figure": request.figure})})
    return request


def _target_for(by: str | None, project: Project) -> str | None:
    """Triton's compiler needs no GPU. torch.compile can be timed on whatever there is."""
    is_torchs = by == "compile-time" and project.module == TORCH.module
    return "ptx" if by in OF_THE_COMPILER and not is_torchs else None


def _pinned(project: Project, projects: Mapping[str, Project]) -> dict[str, Project]:
    found: dict[str, Project] = {}
    waiting = [project]
    while waiting:
        for pin in waiting.pop().pins:
            if pin.project in projects and pin.project not in (*found, project.name):
                found[pin.project] = projects[pin.project]
                waiting.append(projects[pin.project])
    return found


def _text(test: Test, catalogue: Catalogue, folder: Path | None) -> str:
    match test:
        case CaseTest():
            path = catalogue.case(test.case).path
        case ScriptTest(source=str(source)) | CheckTest(source=str(source)):
            return source
        case ScriptTest() if folder:
            path = folder / test.path
        case PytestTest() if folder:
            path = folder / test.node.partition("::")[0]
        case _:
            return ""
    if not path.is_file():
        return ""
    with path.open(errors="replace") as file:
        return file.read(READ_BYTES)
