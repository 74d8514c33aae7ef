"""`pytest --oddlane-check`: the check inside pytest's own process, where a finding fails its test.

The instrumentation goes in as it does under `oddlane check`, by variables that subprocesses and xdist's
workers inherit. All of them write to one folder of records, and each reads back those of its own tests.
"""

import importlib
import json
import os
import sys
from collections.abc import Generator
from contextlib import ExitStack, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import pytest

from oddlane.bot.reports.check.report import terminal, terminal_finding
from oddlane.bot.reports.check.sarif import sarif
from oddlane.jobs.check.baseline import read_baseline
from oddlane.jobs.check.kinds import kinds_looked_for, kinds_named
from oddlane.jobs.check.program import check_folder, check_variables
from oddlane.jobs.check.records import RecordReader
from oddlane.jobs.check.result import CheckResult
from oddlane.jobs.check.target import choose_target
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.environments.staging import STAGED
from oddlane.jobs.errors import OddlaneError, UsageError
from oddlane.repro.instrumentation.records import Records


class CheckPlugin:
    def __init__(self, config: pytest.Config, options: Any) -> None:
        """Starts the check before any conftest.py is imported, since Triton reads TRITON_INTERPRET early."""
        self._folder = config.invocation_params.dir
        self._sarif = options.oddlane_sarif and self._folder / options.oddlane_sarif
        stack = ExitStack()
        config.add_cleanup(stack.close)
        environment = Environment(Path(sys.executable))
        try:
            if self._sarif and not self._sarif.parent.is_dir():
                raise UsageError(f"--oddlane-sarif needs a folder that exists, and not {self._sarif.parent}.")
            self._baseline = read_baseline(options.oddlane_baseline) if options.oddlane_baseline else ()
            records = Records.from_variables() or _start(options, environment, stack)
        except OddlaneError as error:
            raise pytest.UsageError(str(error)) from None
        self._reader = RecordReader(records, environment, roots=[self._folder.resolve()])
        self._result: CheckResult | None = None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        """Fails a test that has a new finding. It is the outermost hook, so that `xfail` can't hide one."""
        report = yield
        own = {
            (each.kind, each.file, each.line): each
            for each in self._reader.read_new()
            if item.nodeid in each.tests and not each.silence
        }
        if new := CheckResult(findings=tuple(own.values())).since(self._baseline).findings:
            text = "\n\n".join(terminal_finding(finding).plain for finding in new)
            if report.failed:
                report.sections.append(("oddlane check", text))
            else:
                report.outcome, report.longrepr = "failed", text
                vars(report).pop("wasxfail", None)
        return report

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if hasattr(session.config, "workerinput") or session.config.option.collectonly:
            return
        self._reader.read_new(to_the_end=True)
        stopped = {"interrupted": session.exitstatus == pytest.ExitCode.INTERRUPTED}
        self._result = self._reader.result().model_copy(update=stopped).since(self._baseline)
        if self._sarif:
            self._sarif.write_text(json.dumps(sarif(self._result), indent=2) + "\n", encoding="utf-8")
        # A finding outside any test, or a run in which nothing was judged, must not pass either.
        session.exitstatus = session.exitstatus or self._result.status()

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._result:
            terminalreporter.section("oddlane check")
            terminalreporter.line(terminal(self._result, in_full=lambda each: not each.tests).plain)


def _start(options: Any, environment: Environment, stack: ExitStack) -> Records:
    packages = {}
    with suppress(metadata.PackageNotFoundError):
        packages["torch"] = metadata.version("torch")
    interpreted = choose_target(next(reversed(options.oddlane_target), None), packages) == "interpreter"
    if interpreted and "triton" in sys.modules and os.environ.get("TRITON_INTERPRET") != "1":
        raise UsageError("Another plug-in has imported Triton already. Set TRITON_INTERPRET=1 for pytest.")
    kinds = kinds_looked_for(kinds_named(options.oddlane_only), options.oddlane_large)
    staged, records = stack.enter_context(check_folder(kinds, interpreted))
    patch = stack.enter_context(pytest.MonkeyPatch.context())
    for name, value in check_variables(environment, staged, records, inherit=True).items():
        if value is None:
            patch.delenv(name, raising=False)
        else:
            patch.setenv(name, value)
    sys.path.append(str(staged))
    importlib.import_module(f"{STAGED}.instrumentation.start").start()
    return records
