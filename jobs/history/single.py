"""How to test one commit alone, such as a watched head or a pull request."""

from jobs.environments.builds.sharing import native_changes
from jobs.environments.recipe import Build, Overlay, Wheel
from jobs.errors import UnableError
from jobs.history.index import Index
from jobs.history.releases import neighbours, place, releases
from jobs.history.repository import Repository
from jobs.projects import Project


def source_for(
    repository: Repository, index: Index, project: Project, commit: str, *, trusted: bool = True
) -> Overlay | Build:
    """With no two ends to reproduce, an overlay counts only if its wheel has the commit's native sources."""
    if project.python_tree and project.module and project.native and project.build is None:
        try:
            versions = releases(index, project)
        except UnableError:
            versions = []
        placed = [each for version in versions if (each := place(repository, project, version))]
        for release in neighbours(repository, placed, commit):
            if release.tagged and not native_changes(repository, project, release.commit, commit):
                return Overlay(
                    project=project, commit=commit, wheel=Wheel(project=project, version=release.version)
                )
    return Build(project=project, commit=commit, trusted=trusted)
