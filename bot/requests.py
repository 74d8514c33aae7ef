"""Turns a parsed `bisect` command, from the terminal or from a comment, into a request."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from oddlane.bot.settings.model import Settings
from oddlane.jobs.bisect.request import Request
from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.model import CaseTest, CheckTest, PytestTest, ScriptTest, Test
from oddlane.jobs.projects import Project
from oddlane.jobs.suite.run import needs_kernels, plan

READ_BYTES = 256 * 1024

NAMES = re.compile(r"(?:\.|\bimport +|\bfrom +)([A-Za-z_]\w{2,40})")


def bisection(
    settings: Settings,
    project: Project,
    test: Test,
    *,
    target: str | None,
    python: Path | None = None,
    folder: Path | None = None,
    **fields: Any,
) -> Request:
    """Adds to the request's `fields` what follows from the settings and the test, which is in `folder`."""
    catalogue = settings.file.catalogue.catalogue()
    target = catalogue.target_name(target) if target else None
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
        **fields,
    )
    request.check_by()
    return request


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
