"""Each case on each of its targets as a pytest item, which runs in a fork as it does under `oddlane run`."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from oddlane.bot.settings.load import load
from oddlane.jobs.catalogue.case import Case
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.errors import OddlaneError
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.model import CaseTest, Run
from oddlane.jobs.suite.matrix import environment_for

Collected = list[pytest.Collector]


@contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except OddlaneError as error:
        raise pytest.UsageError(str(error)) from None


class CataloguePlugin:
    def __init__(self, config: pytest.Config) -> None:
        with _as_usage_error():
            self.settings = load()
            self.catalogue = self.settings.file.catalogue.catalogue()
            self.targets = [self.catalogue.target_name(name) for name in config.getoption("oddlane_target")]
            self._ids = {path.resolve(): case_id for case_id, path in self.catalogue.files().items()}
        self._python = config.getoption("oddlane_python")
        self._environments: dict[str, Environment] = {}
        self._stack = ExitStack()
        config.add_cleanup(self._stack.close)
        if config.args_source != pytest.Config.ArgsSource.ARGS:
            config.args = [str(path) for path in self._ids]

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(
        self, file_path: Path, parent: pytest.Collector
    ) -> Generator[None, Collected, Collected]:
        """Collects a case's file instead of pytest's own collector, which would import it."""
        others = yield
        if case_id := self._ids.get(file_path.resolve()):
            return [CaseFile.from_parent(parent, path=file_path, plugin=self, case_id=case_id)]
        return others

    def observe(self, case: Case, target: str) -> Run:
        if target not in self._environments:
            selection = [(case, target)]
            self._environments[target] = environment_for(
                self._executor.provider, self.catalogue, selection, (), self._python
            )
        environment = self._environments[target]
        if missing := self._executor.availability(environment, target).missing:
            return Run(outcome="unsupported", detail=missing)
        return self._executor.run(CaseTest(case=case.id), environment, target, folder=Path.cwd())

    @cached_property
    def _executor(self) -> Executor:
        return self._stack.enter_context(Executor(self.settings.home, catalogue=self.catalogue))


class CaseFile(pytest.File):
    def __init__(self, *, plugin: CataloguePlugin, case_id: str, **node: Any) -> None:
        super().__init__(**node)
        self.plugin = plugin
        self.case_id = case_id

    def collect(self) -> Iterator[pytest.Item]:
        case = self.plugin.catalogue.case(self.case_id)
        for target in self.plugin.catalogue.targets_of(case):
            if target in self.plugin.targets or not self.plugin.targets:
                name = f"{case.id}[{target}]"
                yield CaseItem.from_parent(self, name=name, plugin=self.plugin, case=case, target=target)


class CaseItem(pytest.Item):
    def __init__(self, *, plugin: CataloguePlugin, case: Case, target: str, **node: Any) -> None:
        super().__init__(**node)
        self.plugin = plugin
        self.case = case
        self.target = target

    def runtest(self) -> None:
        try:
            run = self.plugin.observe(self.case, self.target)
        except OddlaneError as error:
            run = Run(outcome="error", detail=str(error))
        if run.outcome == "unsupported":
            pytest.skip(run.detail)
        if run.outcome == "fail" and self.case.kind == "habit":
            pytest.xfail(f"a habit drifted: {run.detail}")
        if run.outcome != "pass":
            self.add_report_section("call", "output", run.output)
            pytest.fail(run.detail, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
