"""The home folder of a build in the sandbox."""

import pytest

from oddlane.jobs.environments.builds import FailedBuildError
from oddlane.jobs.environments.builds.homes import kept_home
from oddlane.jobs.errors import UnableError
from oddlane.jobs.sandbox.bubblewrap import Policy, Sandbox
from oddlane.jobs.sandbox.process import Limits


@pytest.fixture
def build(make_bench, history):
    """Builds a new commit, and gives what was in the home when that began."""
    # With this limit, a home in memory holds 16 MB.
    bench = make_bench(launcher=Sandbox(Policy(limits=Limits(memory_bytes=64 * 2**20))))

    def run(command="true", **options):
        command = f"ls -A ~ > $ODDLANE_PREFIX/home && {command}"
        built = bench.run(history, history.commit("Next"), command, **options)
        return (built.prefix / "home").read_text().split()

    return run


def test_a_trusted_home_is_on_disk_and_outlives_builds_and_broken_commits(build):
    assert build("head -c 20M /dev/zero > ~/llvm") == []
    with pytest.raises(FailedBuildError):
        build("exit 1")
    assert build() == ["llvm"]


def test_an_untrusted_build_has_a_home_of_its_own(build):
    build("touch ~/llvm")
    assert build("head -c 20M /dev/zero > ~/poison", trusted=False) == []
    assert build(trusted=False) == []
    assert build() == ["llvm"]


def test_a_build_that_was_cut_short_leaves_nothing_half_done(build):
    with pytest.raises(UnableError):
        build("mkdir ~/half; touch ~/half/file; chmod a-w ~/half; kill -KILL $$")
    assert build() == []


def test_builds_that_run_at_once_have_different_homes(bench):
    with kept_home(bench.cache, "toy", "toy") as one, kept_home(bench.cache, "toy", "toy") as other:
        assert one != other
    with kept_home(bench.cache, "toy", "toy") as again:
        assert again == one
