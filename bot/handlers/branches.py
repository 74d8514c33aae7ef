"""Looks up the branch's head and a pull request's commits in a project's git history."""

from dataclasses import dataclass
from functools import cached_property

from oddlane.bot.github.events import PullRequest
from oddlane.jobs.bisect.lookups import Lookups
from oddlane.jobs.errors import UnableError, UsageError
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.projects import Project


@dataclass(frozen=True)
class Branches:
    project: Project
    lookups: Lookups

    @cached_property
    def history(self) -> Repository:
        return self.lookups.provider.repositories.fresh(self.project)

    def main_head(self) -> str:
        """The head of the configured branch, or of the default branch if there is none of that name."""
        head = self.history.branch(self.project.main_branch) or self.history.resolve("HEAD")
        if head is None:
            raise UsageError(f"The history of {self.project} has no branch {self.project.main_branch}.")
        return head

    def merge_base(self, pull: PullRequest) -> str:
        """Fetches the pull request, and returns its merge base."""
        history = self.history
        if not history.resolve(pull.head):
            history.fetch(f"refs/pull/{pull.number}/head")
        for commit in (pull.head, pull.base):
            if not history.fetch(commit):
                raise UnableError(f"git can't fetch the commit {commit[:10]} of {self.project}.")
        if (base := history.merge_base(pull.base, pull.head)) is None:
            raise UsageError("The pull request has no history in common with its base.")
        return base

    def commits_of(self, pull: PullRequest) -> tuple[str, ...]:
        return tuple(self.history.between(self.merge_base(pull), pull.head))

    def touches(self, pull: PullRequest, paths: tuple[str, ...]) -> bool:
        return bool(self.history.changed_paths(self.merge_base(pull), pull.head, paths))
