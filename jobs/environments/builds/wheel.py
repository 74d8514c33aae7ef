"""Builds a commit's PEP 517 wheel in isolation, and installs it into the prefix.

pip and uv would fetch the build's requirements from inside the sandbox, which has no network, and into a new
folder each time, so that ccache would miss on their headers. So they are installed beforehand, and kept.
"""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from pydantic import TypeAdapter, ValidationError
from uv import find_uv_bin

from oddlane.jobs.environments.builds.roots import ProjectRoot
from oddlane.jobs.environments.builds.steps import BrokenCommitError, BuildSteps
from oddlane.jobs.errors import UnusableRevisionError

BACKEND = Path(__file__).with_name("backend.py")


def build_wheel(steps: BuildSteps, root: ProjectRoot, layer_with: Callable[[Sequence[str]], Path]) -> None:
    """Builds and installs the wheel. `layer_with` returns a folder with some requirements installed."""
    environment, output = steps.scratch / "environment", steps.scratch / "output"
    output.mkdir()
    system = root.system

    def call(step: str, requirements: list[str]) -> None:
        layers = [layer_with(_from_an_index(requirements))] if requirements else []
        steps.run(
            [environment / "bin/python", BACKEND, step, output, system.backend, *system.backend_path],
            folder=root.path,
            programs=[environment / "bin", *(layer / "bin" for layer in layers)],
            reads=[BACKEND, *layers],
            variables={"PYTHONPATH": os.pathsep.join(map(str, layers)) or None, "PYTHONSAFEPATH": None},
        )

    steps.run([steps.python, "-I", "-m", "venv", "--without-pip", environment])
    call("requires", system.requires)
    call("build", system.requires + _extra_requirements(output / "requires.json"))
    wheels = list(output.glob("*.whl"))
    if len(wheels) != 1:
        raise BrokenCommitError(f"its back end made {len(wheels)} wheels")
    uv = Path(find_uv_bin())
    alone = ("--no-config", "--no-cache", "--offline", "--no-deps", "--compile-bytecode")
    where = ("--python", str(steps.python), "--target", str(steps.prefix))
    steps.run([uv, "pip", "install", *alone, *where, wheels[0]], reads=[uv])


def _extra_requirements(file: Path) -> list[str]:
    try:
        return TypeAdapter(list[str]).validate_json(file.read_bytes() if file.is_file() else b"")
    except ValidationError:
        raise BrokenCommitError("its back end gave no list of requirements") from None


def _from_an_index(requirements: list[str]) -> list[str]:
    """Refuses requirements with a URL or a path, since they are fetched outside the sandbox."""
    try:
        parsed = [Requirement(each) for each in requirements]
    except InvalidRequirement as error:
        raise BrokenCommitError(
            f"it asks for an invalid requirement ({str(error).splitlines()[0]})"
        ) from None
    for requirement in parsed:
        if requirement.url or requirement.name.endswith((".whl", ".zip", ".gz")):
            raise UnusableRevisionError(
                f"Its build needs {requirement.name} from a URL or a file, and oddlane takes "
                "build requirements only from an index. Say how to build it with --build."
            )
    return sorted(set(map(str, parsed)))
