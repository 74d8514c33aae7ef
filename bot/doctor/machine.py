"""Checks the settings, and this machine's disk space, Pythons, GPU, sandbox and tools."""

import shutil
import subprocess
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from oddlane.bot.doctor.check import Check, FixableError, runs_the_bot, writable_part
from oddlane.bot.handlers.bot import check_settings
from oddlane.bot.reports import doctor as wording
from oddlane.bot.service import sandbox_policy
from oddlane.bot.settings.model import Settings
from oddlane.jobs.environments import base
from oddlane.jobs.errors import UnableError
from oddlane.jobs.queue.hardware import find_gpu
from oddlane.jobs.sandbox.bubblewrap import Sandbox
from oddlane.repro.targets import LINALG_TOOLS
from oddlane.repro.targets.mlir import VERSIONED

TOOLS: dict[str, Sequence[str]] = {
    "git": ["git"],
    "c++": ["g++", "c++", "clang++"],
    "ccache": ["ccache"],
    "mlir-opt": ["mlir-opt", *VERSIONED],
    "triton-shared-opt": LINALG_TOOLS,
}
TOOL_OF_TARGET = {"mlir": "mlir-opt", "linalg": "triton-shared-opt"}


def checks(settings: Settings) -> Iterator[Check]:
    variables, tables = settings.variables, settings.file.projects
    # In a fleet, what a target needs may be on another runner.
    targets = set() if variables.broker_url else _named_targets(settings)
    yield Check("settings", partial(_settings, settings), needed=True)
    yield Check("home", partial(_home, settings), needed=True)
    yield Check("python", lambda: wording.python(base.active()), needed=False)
    for name, table in tables.items():
        if table.python:
            yield Check("python", partial(_python, table.python), needed=True, about=name)
    yield Check("gpu", _gpu, needed="cuda" in targets)
    # A fleet's server and control workers, which alone have the database, run no code under test.
    only_controls = variables.broker_url and variables.database_url
    yield Check("sandbox", partial(_sandbox, settings), needed=runs_the_bot(settings) and not only_controls)
    yield from _tools(settings, targets)


def _named_targets(settings: Settings) -> set[str]:
    """Returns the built-in targets that the projects rely on. One with its own `tool` is checked by that."""
    named = {target.strip().lower() for table in settings.file.projects.values() for target in table.targets}
    known = settings.file.catalogue.catalogue().all_targets
    return {spec.like for name, spec in known.items() if name.lower() in named and not spec.tool}


def _settings(settings: Settings) -> str:
    check_settings(settings)
    catalogue = settings.file.catalogue.catalogue()
    cases = [catalogue.case(name) for name in catalogue.files()]
    return wording.settings(settings.variables.config, len(settings.file.projects), len(cases))


def _home(settings: Settings) -> str:
    writable_part(settings.home.data)
    return wording.home(settings.home.cache, shutil.disk_usage(writable_part(settings.home.cache)).free)


def _python(path: Path) -> str:
    return wording.python(base.inspect(path))


def _gpu() -> str:
    if gpu := find_gpu():
        return gpu.name
    raise UnableError(wording.GPU_UNSEEN if shutil.which("nvidia-smi") else wording.NO_DRIVER)


def _sandbox(settings: Settings) -> str:
    if not shutil.which("bwrap"):
        raise FixableError(wording.NOT_FOUND.format("bwrap"), wording.TOOL_FIXES["bwrap"])
    with Sandbox(sandbox_policy(settings)) as sandbox:
        sandbox.verify()
    return wording.SANDBOX_WORKS


def _tools(settings: Settings, targets: set[str]) -> Iterator[Check]:
    table = settings.file.catalogue
    given = table.tools | {name: target.tool for name, target in table.targets.items() if target.tool}
    needed = {*given, *(tool for target, tool in TOOL_OF_TARGET.items() if target in targets)}
    needed |= {"git"} if settings.file.projects else set()
    for name, programs in (TOOLS | {name: [program] for name, program in given.items()}).items():
        fix = wording.FIXES["tool"] if name in given else wording.TOOL_FIXES[name]
        yield Check("tool", partial(_tool, programs, fix), needed=name in needed, about=name)


def _tool(programs: Sequence[str], fix: str) -> str:
    program = next(filter(None, map(shutil.which, programs)), None)
    if program is None:
        raise FixableError(wording.NOT_FOUND.format(programs[0]), fix)
    ran = subprocess.run(
        [program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if ran.returncode:
        raise FixableError(wording.DOES_NOT_RUN.format(program, ran.stderr.strip()), fix)
    return wording.tool(program, ran.stdout)
