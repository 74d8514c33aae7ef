"""Builds a commit, with its PEP 517 back end or with the user's shell command.

A build is one cache entry, which holds `prefix/` and a record of how it went. A failure is an entry too, so
that it is not tried again; but a build that was killed, ran out of time or disk, or failed to download
something leaves none.

    builder       the interface for the rest of oddlane
    commit_build  one build: its cache key, and how it is made
    checkout      a commit's files, with its submodules
    steps         runs a build's steps: the log, the time limit, progress, and the cause of a failure
    downloads     recognises a download that failed, and names its host
    homes         the home folders that trusted builds keep in the sandbox
    roots         finds the folder that holds the project
    compilers     ccache, and the variables that configure a build
    wheel         the PEP 517 build; `backend` is the part that runs beside the project's own code
    sharing       one native build for all commits with the same native sources

Only `steps` runs the project's code, and always through the launcher, which may be the sandbox.
"""

from oddlane.jobs.environments.builds.builder import Builder, Built, FailedBuildError

__all__ = ["Builder", "Built", "FailedBuildError"]
