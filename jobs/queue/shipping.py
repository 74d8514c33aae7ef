"""Moves builds between workers: one makes and uploads a build, and another downloads it into its cache."""

from collections.abc import Sequence
from dataclasses import dataclass

from oddlane.jobs.environments.builds import FailedBuildError
from oddlane.jobs.environments.provider import Provider
from oddlane.jobs.errors import UnusableRevisionError
from oddlane.jobs.queue.artefacts import Artefacts
from oddlane.jobs.queue.tasks import BuildTask, Built


@dataclass(frozen=True)
class Shipping:
    provider: Provider
    store: Artefacts | None

    def build(self, task: BuildTask, earlier: Sequence[Built]) -> Built:
        for built in earlier:
            if self.store and built.artefact and self._fits(built) and self.store.has(built.artefact):
                return built.model_copy(update={"made": False})
        builder, python = self.provider.builder, self.provider.base(task.python, task.kernels).python
        try:
            made = builder.build(task.build, python).made
        except UnusableRevisionError as error:
            made = isinstance(error, FailedBuildError) and error.made
            return Built(task=task, failure=str(error), made=made)
        if not (self.store and (folder := builder.export(task.build, python))):
            return Built(task=task, made=made)
        fit, tied_to = builder.key(task.build, python), builder.tied_to(task.build, python)
        return Built(task=task, fit=fit, tied_to=tied_to, artefact=self.store.put(folder), made=made)

    def adopt(self, built: Built) -> None:
        """Downloads a build. One that doesn't fit this machine is skipped, and rebuilt here when needed."""
        if built.failure:
            raise UnusableRevisionError(built.failure)
        task, builder = built.task, self.provider.builder
        python = self.provider.base(task.python, task.kernels).python
        if self.store and built.artefact and self._fits(built) and not builder.export(task.build, python):
            with self.store.unpacked(built.artefact) as folder:
                builder.adopt(task.build, python, folder)

    def _fits(self, built: Built) -> bool:
        task, provider = built.task, self.provider
        ours = provider.builder.key(task.build, provider.base(task.python, task.kernels).python)
        return built.fit == ours and built.tied_to in (None, provider.cache.root)
