"""Resolves `--with NAME==VERSION`, for every subcommand that takes it."""

from collections.abc import Sequence
from pathlib import Path

from oddlane.bot.settings.model import Settings
from oddlane.jobs.environments.provider import Provider
from oddlane.jobs.errors import UsageError
from oddlane.jobs.history.index import Index
from oddlane.jobs.history.releases import wheel_named
from oddlane.jobs.model import Wheel


def wheels_named(
    settings: Settings, provider: Provider, python: Path | None, typed: Sequence[str], *, matrix: bool = False
) -> tuple[Wheel, ...]:
    """Looks up each release. Only a `matrix` may have several of one project."""
    if not typed:
        return ()
    index = Index(settings.home.cache, provider.base(python).minor_version)
    wheels = tuple(dict.fromkeys(wheel_named(index, settings.projects, each) for each in typed))
    if not matrix and len({wheel.project.name for wheel in wheels}) < len(wheels):
        raise UsageError("This needs one environment: give one release of each project with --with.")
    return wheels
