"""oddlane under plain pytest: the catalogue with `--oddlane`, and the check with `--oddlane-check`.

pytest loads this in every session where oddlane is installed, so it imports the rest only when it is needed.
"""

from collections.abc import Generator
from pathlib import Path

import pytest

BUILT_IN_CASES = (Path(__file__).parents[2] / "repro" / "cases").resolve()
CHECK_OPTIONS = ("check", "baseline", "only", "large", "sarif")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("oddlane")
    group.addoption(
        "--oddlane", action="store_true", help="run oddlane's cases: all, or those in the paths given"
    )
    group.addoption("--oddlane-python", metavar="PATH", type=Path, help="the environment to run them in")
    group.addoption("--oddlane-target", metavar="T", action="append", default=[], help="only on this target")
    group.addoption(
        "--oddlane-check", action="store_true", help="fail each test whose Triton kernels have a finding"
    )
    group.addoption("--oddlane-baseline", metavar="FILE", type=Path, help="check, but for new findings only")
    group.addoption("--oddlane-only", metavar="KIND", action="append", default=[], help="check for this kind")
    group.addoption("--oddlane-large", action="store_true", help="check for 32-bit overflow too")
    group.addoption("--oddlane-sarif", metavar="FILE", type=Path, help="check, and write SARIF")


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    options = early_config.known_args_namespace
    if any(getattr(options, f"oddlane_{name}") for name in CHECK_OPTIONS):
        from oddlane.bot.cli.pytest_check import CheckPlugin

        early_config.pluginmanager.register(CheckPlugin(early_config, options))


@pytest.hookimpl(wrapper=True)
def pytest_collection(session: pytest.Session) -> Generator[None, object, object]:
    config = session.config
    paths = [Path(argument.partition("::")[0]).resolve() for argument in config.args]
    if config.getoption("oddlane") or any(path.is_relative_to(BUILT_IN_CASES) for path in paths):
        from oddlane.bot.cli.pytest_catalogue import CataloguePlugin

        config.pluginmanager.register(CataloguePlugin(config))
    return (yield)
