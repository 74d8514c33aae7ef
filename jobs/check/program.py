"""Starts the user's program, unchanged, with the instrumentation on its path."""

import dataclasses
import json
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from oddlane.jobs.check.kinds import kinds_looked_for
from oddlane.jobs.check.records import RecordReader
from oddlane.jobs.check.result import CheckResult
from oddlane.jobs.check.target import choose_target
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.environments.staging import stage
from oddlane.jobs.environments.variables import variables_for
from oddlane.jobs.model import CheckTest
from oddlane.jobs.sandbox.private_view import PrivateView
from oddlane.jobs.sandbox.process import Launch, Launcher, Limits, Process
from oddlane.repro.instrumentation.records import VARIABLE, Records

DEFAULT_MEMORY_LIMIT = 4 * 2**30
KEPT_OUTPUT = 4000
NO_LIMITS = Limits()
POLL_SECONDS = 0.05
FIRST_PROGRESS_SECONDS, LONGEST_PROGRESS_SECONDS = 10, 60

REMOVED_VARIABLES = {
    # The guarded variant is made from the IR, and takes its line numbers from there.
    "TRITON_STORE_BINARY_ONLY": None,
    "TRITON_DISABLE_LINE_INFO": None,
    # If a pytest test started oddlane, its name must not be given to the program's findings.
    "PYTEST_CURRENT_TEST": None,
}


def run_check(
    test: CheckTest,
    environment: Environment,
    target: str | None,
    launcher: Launcher,
    folder: Path | None = None,
    limits: Limits = NO_LIMITS,
    *,
    memory_limit: int = DEFAULT_MEMORY_LIMIT,
    view: PrivateView | None = None,
    show_output: int | None = None,
    show_progress: Callable[[CheckResult, str], None] | None = None,
) -> CheckResult:
    """Runs the program under the check, in `folder` or else in an empty one.

    With `show_output`, a file descriptor, the program's standard output goes there, it shares oddlane's input
    and standard error, and Ctrl-C returns the result so far. `show_progress` then gets that result regularly.
    """
    interpreted = choose_target(target, environment.packages) == "interpreter"
    kinds = kinds_looked_for(test.only, test.large)
    with check_folder(kinds, interpreted, memory_limit) as (staged, records):
        empty = staged.with_name("program")
        empty.mkdir()
        argv = list(test.argv)
        if test.source is not None:
            script = empty / Path(argv[0]).name
            script.write_text(test.source, encoding="utf-8")
            argv[0] = str(script)
        folder = (folder or empty).resolve()
        launch = Launch(
            [environment.python, *argv],
            folder,
            check_variables(environment, staged, records, inherit=not launcher.confined),
            reads=[environment.python, *environment.python_path, *environment.programs, staged],
            writes=[Path(records.folder), empty],
            gpu=not interpreted,
            limits=limits,
            view=view,
        )
        reader = RecordReader(records, environment, roots=(folder, empty))
        if show_output is None:
            ended, interrupted = launcher.run(launch), False
        else:
            with launcher.start(launch, stdin=None, stdout=show_output, stderr=None) as process:
                interrupted = _wait_for(process, reader, show_progress)
                ended = process.wait()
        reader.read_new(to_the_end=True)
        how = {"program_status": ended.status, "exceeded": ended.exceeded, "seconds": ended.seconds}
        more = {"output": ended.output[-KEPT_OUTPUT:], "interrupted": interrupted}
        return reader.result().model_copy(update=how | more)


@contextmanager
def check_folder(
    kinds: Sequence[str], interpreted: bool, memory_limit: int = DEFAULT_MEMORY_LIMIT
) -> Iterator[tuple[Path, Records]]:
    """Yields the folder to put on the program's path, and where the program is to write its records."""
    with tempfile.TemporaryDirectory(prefix="oddlane-check-", ignore_cleanup_errors=True) as name:
        scratch = Path(name).resolve()
        (scratch / "records").mkdir()
        yield stage(scratch / "staged"), Records(str(scratch / "records"), memory_limit, interpreted, kinds)


def check_variables(
    environment: Environment, staged: Path, records: Records, inherit: bool
) -> Mapping[str, str | None]:
    variables = {
        **variables_for(environment, staged, confined=not inherit),
        **REMOVED_VARIABLES,
        VARIABLE: json.dumps(dataclasses.asdict(records)),
        "TRITON_INTERPRET": "1" if records.interpreted else None,
    }
    if records.interpreted:  # An interpreted kernel can't come back from a compile worker.
        variables["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    return variables


def _wait_for(
    process: Process, reader: RecordReader, show: Callable[[CheckResult, str], None] | None
) -> bool:
    """Waits for the program, showing progress. Returns whether it was interrupted."""
    pause = FIRST_PROGRESS_SECONDS
    due = time.monotonic() + pause
    try:
        while process.running:
            time.sleep(POLL_SECONDS)
            if show and time.monotonic() > due:
                reader.read_new()
                show(reader.result(), reader.doing)
                pause = min(2 * pause, LONGEST_PROGRESS_SECONDS)
                due = time.monotonic() + pause
    except KeyboardInterrupt:
        process.kill()
        return True
    return False
