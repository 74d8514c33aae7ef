"""Chooses the target for a test that names none, for the terminal and the bot alike."""

from collections.abc import Callable, Sequence

from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.model import CaseTest, CheckTest, Test
from oddlane.jobs.projects import TORCH, Project


def default_target(
    test: Test, project: Project | None, catalogue: Catalogue, can_run: Callable[[str], bool]
) -> str:
    """Prefers `cuda`. Else a case's first target that can run, `inductor` for PyTorch, or `interpreter`."""
    names: Sequence[str] = ("cuda", "interpreter")
    if isinstance(test, CaseTest):
        names = sorted(catalogue.targets_of(catalogue.case(test.case)), key=lambda name: name != "cuda")
    elif project and project.module == TORCH.module and not isinstance(test, CheckTest):
        names = ("cuda", "inductor")
    return next((name for name in names[:-1] if can_run(name)), names[-1])
