"""Entries are made once, whoever races and whoever dies."""

import subprocess
import sys

import pytest

from oddlane.jobs.cache import Cache

MAKER = """
import os, sys, time
from pathlib import Path
from oddlane.jobs.cache import Cache

def make(folder):
    with open(Path(sys.argv[1], "made"), "a") as log:
        log.write("once\\n")
    (folder / "half").touch()
    os.kill(os.getpid(), 9) if sys.argv[2] == "die" else time.sleep(0.5)
    (folder / "whole").touch()

print(sorted(path.name for path in Cache(Path(sys.argv[1])).get("wheels", "key", "label", make).iterdir()))
"""


def start(root, fate):
    return subprocess.Popen([sys.executable, "-c", MAKER, root, fate], stdout=subprocess.PIPE, text=True)


def test_racing_calls_make_it_once_and_each_gets_it_whole(tmp_path):
    racers = [start(tmp_path, "live") for _ in range(3)]

    assert [racer.communicate()[0] for racer in racers] == ["['half', 'whole']\n"] * 3
    assert (tmp_path / "made").read_text() == "once\n"


def test_what_a_killed_call_left_is_thrown_away(tmp_path):
    start(tmp_path, "die").communicate()

    folder = Cache(tmp_path).get("wheels", "key", "label", lambda folder: (folder / "anew").touch())

    assert [path.name for path in folder.iterdir()] == ["anew"]


def test_a_failure_leaves_nothing(tmp_path):
    cache = Cache(tmp_path)
    with pytest.raises(FileNotFoundError):
        cache.get("wheels", "key", "label", lambda folder: (folder / "no/such/folder").touch())

    assert not cache.entry("wheels", "key").folder.exists()
