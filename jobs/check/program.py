"""Starts the user's program, unchanged, with the probes on its path."""

import dataclasses
import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from jobs.check.records import gather
from jobs.check.result import CheckResult
from jobs.check.target import choose_target
from jobs.environments.environment import Environment
from jobs.execution.process import Ended, Launch, Launcher, Limits
from jobs.execution.staging import stage
from jobs.execution.subjects import CheckSubject
from repro.instrumentation.records import VARIABLE, Records

DEFAULT_MEMORY_LIMIT = 4 * 2**30
KEPT_OUTPUT = 4000
NO_LIMITS = Limits()

PROBE_VARIABLES = {
    # The guarded variant is made from the IR, and takes its line numbers from there.
    "TRITON_STORE_BINARY_ONLY": None,
    "TRITON_DISABLE_LINE_INFO": None,
    # A test that starts oddlane is not one of the program's.
    "PYTEST_CURRENT_TEST": None,
}


def run_check(
    subject: CheckSubject,
    environment: Environment,
    target: str | None,
    launcher: Launcher,
    folder: Path | None = None,
    limits: Limits = NO_LIMITS,
    *,
    memory_limit: int = DEFAULT_MEMORY_LIMIT,
    show_output: int | None = None,
) -> CheckResult:
    """`folder` is where the program starts: an empty one if None. With `show_output` the program has
    oddlane's own input and standard error, and its standard output goes to that descriptor."""
    with tempfile.TemporaryDirectory(prefix="oddlane-check-", ignore_cleanup_errors=True) as name:
        scratch = Path(name).resolve()
        probes, notes, empty = (scratch / part for part in ("probes", "records", "program"))
        notes.mkdir()
        empty.mkdir()
        stage(probes)
        argv = list(subject.argv)
        if subject.source is not None:
            script = empty / Path(argv[0]).name
            script.write_text(subject.source, encoding="utf-8")
            argv[0] = str(script)
        folder = (folder or empty).resolve()
        records = Records(
            str(notes), memory_limit, choose_target(target, environment.packages) == "interpreter"
        )
        launch = Launch(
            [environment.python, *argv],
            folder,
            _variables(environment, probes, records, inherit=not launcher.confined),
            reads=[environment.python, *environment.python_path, *environment.programs, probes],
            writes=[notes, empty],
            gpu=not records.interpreted,
            limits=limits,
        )
        ended = _run(launcher, launch, show_output)
        result = gather(notes, environment, roots=(folder, empty))
    how = {"program_status": ended.status, "exceeded": ended.exceeded, "seconds": ended.seconds}
    return result.model_copy(update=how | {"output": ended.output[-KEPT_OUTPUT:]})


def _run(launcher: Launcher, launch: Launch, show_output: int | None) -> Ended:
    if show_output is None:
        return launcher.run(launch)
    with launcher.start(launch, stdin=None, stdout=show_output, stderr=None) as process:
        return process.wait()


def _variables(
    environment: Environment, probes: Path, records: Records, inherit: bool
) -> Mapping[str, str | None]:
    users_path = os.environ.get("PYTHONPATH") if inherit and environment.inherits_path else None
    variables = {
        **environment.variables,
        **environment.layers_variable,
        **PROBE_VARIABLES,
        VARIABLE: json.dumps(dataclasses.asdict(records)),
        "PYTHONPATH": _joined(probes, *environment.python_path, users_path),
        "PATH": _joined(*environment.programs, environment.python.parent, os.environ.get("PATH")),
        "TRITON_INTERPRET": "1" if records.interpreted else None,
    }
    if records.interpreted:  # An interpreted kernel can't come back from a compile worker.
        variables["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    return variables


def _joined(*folders: Path | str | None) -> str:
    return os.pathsep.join(str(folder) for folder in folders if folder)
