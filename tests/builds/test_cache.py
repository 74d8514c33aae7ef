"""The cache's size limit, and `oddlane cache`."""

import os
import sys
from pathlib import Path

import pytest

from oddlane.bot.settings.cache import parse_size
from oddlane.jobs.cache import Cache
from oddlane.jobs.environments import pruning
from oddlane.jobs.environments.builds import FailedBuildError
from oddlane.jobs.environments.installer import Installer
from oddlane.jobs.sandbox.process import Launcher

MB = 10**6


@pytest.fixture
def cache(tmp_path):
    """Three entries of a megabyte each: `old`, `middle` and `new`, by their last use."""
    cache = Cache(tmp_path / "home/cache")
    for day, name in enumerate(["old", "middle", "new"], start=1):
        add(cache, name)
        os.utime(cache.entry("wheels", name).marker, (day * 86400, day * 86400))
    yield cache
    cache.release()


def add(cache, name):
    cache.get("wheels", name, name, lambda folder: (folder / "data").write_bytes(os.urandom(MB)))
    cache.release()


def labels(cache):
    return [kept.label for kept in pruning.contents(cache.root)]


def test_what_was_used_longest_ago_goes_first(cache):
    add(cache, "old")
    assert [kept.label for kept in pruning.prune(cache.root, int(2.5 * MB)).removed] == ["middle"]
    assert labels(cache) == ["new", "old"]


def test_an_entry_in_use_stays(cache):
    cache.hold(cache.entry("wheels", "old"))
    assert [(kept.label, kept.in_use) for kept in pruning.prune(cache.root, 0).kept] == [("old", True)]
    assert cache.entry("wheels", "old").complete


def test_a_shared_file_counts_once_and_is_freed_with_its_last_holder(cache):
    data = cache.entry("wheels", "old").folder / "data"
    cache.get("builds-on-it", "twin", "twin", lambda folder: os.link(data, folder / "data"))
    cache.release()
    pruned = pruning.prune(cache.root, int(2.5 * MB))
    assert [kept.label for kept in pruned.removed] == ["old", "middle"]
    assert pruned.freed_bytes == pytest.approx(MB, rel=0.1)


def test_what_a_killed_call_left_goes_even_within_the_limit(cache, tmp_path):
    entry = cache.entry("wheels", "new")
    entry.marker.unlink()
    (tmp_path / "mine").mkdir(mode=0o755)
    (tmp_path / "mine/file").touch()
    (entry.folder / "link").symlink_to(tmp_path / "mine")
    (entry.folder / "locked/inner").mkdir(parents=True)
    (entry.folder / "locked").chmod(0o500)
    pruning.prune(cache.root, 100 * MB)
    assert labels(cache) == ["old", "middle"] and not entry.folder.exists()
    assert (tmp_path / "mine/file").exists() and (tmp_path / "mine").stat().st_mode & 0o777 == 0o755


def test_the_limit_is_kept_as_entries_are_added(cache):
    limit = int(4.5 * MB)
    for name, left in [("fourth", 4), ("fifth", 3), ("sixth", 4), ("seventh", 3)]:
        add(cache, name)
        pruning.keep_within(cache.root, limit)
        assert len(labels(cache)) == left
    assert sorted(labels(cache)) == ["fifth", "seventh", "sixth"]


def test_uvs_store_goes_before_the_wheels_that_share_its_files(tmp_path):
    cache = Cache(tmp_path / "cache")
    installer = Installer(cache.root, Launcher())
    layer = cache.get("wheels", "six", "six", lambda to: installer.install(Path(sys.executable), ["six"], to))
    cache.release()
    assert labels(cache) == ["uv's downloads", "six"]
    pruning.prune(cache.root, pruning.total_bytes(pruning.contents(cache.root)) - 1)
    assert labels(cache) == ["six"] and (layer / "six.py").exists()


def test_the_command_lists_and_prunes(cache, quick_oddlane, bench, history, tmp_path):
    with pytest.raises(FailedBuildError):
        bench.run(history, commit := history.commit("Start"), "false")
    bench.cache.release()
    rows = [line.split() for line in quick_oddlane("cache").out.splitlines()]
    assert ["wheels", "old", "1.0", "MB"] in [row[:4] for row in rows]
    assert (rows[1][:3], rows[1][-1]) == (["builds", "toy", commit[:10]], "failed")

    forgotten = quick_oddlane("cache", "prune", "--failures", "--json").json["removed"]
    assert [(entry["kind"], entry["failed"]) for entry in forgotten] == [("builds", True)]

    assert "Would remove 5 entries" in quick_oddlane("cache", "prune", "--all", "--dry-run").out
    (tmp_path / "oddlane.toml").write_text('[cache]\nlimit = "1.5 MB"\n')
    after = quick_oddlane("cache", "prune", "--config", "oddlane.toml", "--json").json
    assert [entry["label"] for entry in after["removed"]] == ["old", "middle"]
    assert MB <= after["bytes"] <= after["limit_bytes"] == 1_500_000


def test_a_size_with_no_unit_removes_nothing(cache, quick_oddlane):
    ran = quick_oddlane("cache", "prune", "--to", "50")
    assert ran.status == 2 and "with a unit" in ran.err
    assert len(labels(cache)) == 3


@pytest.mark.parametrize(
    ("typed", "size"), [("50 GB", 50 * 10**9), (" 1.5gib ", 3 * 2**29), ("20G", 20 * 10**9), ("0", 0)]
)
def test_sizes_as_people_type_them(typed, size):
    assert parse_size(typed) == size


@pytest.mark.parametrize("typed", [50, "", "-1 GB", "1,5 GB", "ten GB", "5 GB or so", True])
def test_what_is_no_size_is_refused(typed):
    with pytest.raises(ValueError, match="with a unit"):
        parse_size(typed)
