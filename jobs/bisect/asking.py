"""Turns the words of a question, from a command line or a comment, into a request."""

import re
from collections.abc import Mapping
from pathlib import Path

from oddlane.jobs.bisect.request import Request
from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.model import CaseTest, CheckTest, PytestTest, ScriptTest, Test
from oddlane.jobs.projects import Project

READ_BYTES = 256 * 1024


def completed(
    request: Request, projects: Mapping[str, Project], catalogue: Catalogue, folder: Path | None
) -> Request:
    """Fills in what follows from the settings and from the subject. `folder` is where its files are."""
    test = request.test
    return request.model_copy(
        update={
            "pinned": _pinned(request.project, projects),
            "habit": isinstance(test, CaseTest) and catalogue.case(test.case).kind == "habit",
            "words": tuple(sorted(set(re.findall(r"\.([A-Za-z_]\w{2,40})", _text(test, catalogue, folder))))),
        }
    )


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
