import json

import pytest

from oddlane.jobs.history import pins
from oddlane.jobs.history.pull_requests import pull_request_of
from oddlane.jobs.history.repository import Commit, Repository
from oddlane.jobs.projects import TORCH, TRITON

PULL = "https://github.com/pytorch/pytorch/pull"


@pytest.mark.parametrize(
    ("project", "message", "number"),
    [
        (TRITON, "Sort faster (#6492)\n\nUndoes (#1)", 6492),
        (TRITON, 'Revert "Sort faster (#6492)" (#6500) ', 6500),
        (TRITON, "Mention (#12) in passing", None),
        (TORCH, f"Fuse (#5)\n\nPull Request resolved: {PULL}/4\nPull Request resolved: {PULL}/6\n", 6),
        (TORCH, f"Revert\n\nReverted {PULL}/7 on behalf of someone\nPull Request resolved: {PULL}/6", 7),
        (TORCH, f"Pick for the release (#9)\n\n> Pull Request resolved: {PULL}/6", 9),
    ],
)
def test_the_pull_request_of_a_commit(project, message, number):
    commit = Commit("0" * 40, (), message.splitlines()[0], message)

    assert pull_request_of(project, commit) == number


def test_tritons_pins_are_read_in_both_spellings(history):
    old, new = "a" * 40, "b" * 40
    info, toolchain = "cmake/llvm-info.json", "cmake/nvidia-toolchain-version.json"
    commits = [
        history.commit("Pin", {"cmake/llvm-hash.txt": f"{old}\n", toolchain: '{"ptxas": "12.8.93"}'}),
        history.commit("Respell", {"cmake/llvm-hash.txt": None, info: json.dumps({"llvm_hash": old})}),
        history.commit("Move", {info: json.dumps({"llvm_hash": new}), toolchain: '{"ptxas": "12.9.86"}'}),
        history.commit("Garble", {info: '{"llvm_hash": "--upload-pack=x"}', toolchain: "["}),
    ]

    def moved(number):
        found = pins.moves(Repository(history.path), TRITON, commits[number - 1], commits[number])
        return [(move.pin.project, move.before, move.after) for move in found]

    assert moved(1) == moved(3) == []
    assert moved(2) == [("llvm", old, new), ("ptxas", "12.8.93", "12.9.86")]
