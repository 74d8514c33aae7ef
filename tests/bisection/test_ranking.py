"""A range's commits are ranked, and builds probe by that weight."""

import pytest

from oddlane.jobs.bisect.ranking import EVEN_SHARE, Clues, rank
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.projects import TRITON
from tests.support.history import History
from tests.support.simulation import simulate_row
from tests.support.verdicts import blamed, only_change

FILES = {
    "lib/Transforms/HoistLoads.cpp": '#include "toy/Analysis/Strides.h"\n',
    "lib/Transforms/Utility.cpp": "void fold_empty_loops();\n",
    "lib/Analysis/Strides.cpp": "",
    "lib/Lowering/Utility.cpp": 'emitError("cannot lower a ragged tile");\n',
    "lib/Lowering/GatherOp.cpp": "",
    "lib/Lowering/ScanOp.cpp": "",
    "lib/Instrument/GatherOp.cpp": "",
    "python/src/passes.cc": 'ADD("add_licm",\n    createTritonGPUHoistLoadsPass);\n',
    "third_party/amd/lib/FoldAMDStores.cpp": "",
    "third_party/amd/lib/HoistLoads.cpp": "",
    "cmake/llvm-hash.txt": "",
    "python/triton/runtime/jit.py": "",
    "docs/index.md": "",
}


@pytest.fixture(scope="module")
def ranked(tmp_path_factory):
    """One commit for each file. Gives the ranks by file, likeliest first."""
    history = History(tmp_path_factory.mktemp("ranking") / "history")
    history.commit("Start", FILES)
    paths = {history.commit("Edit", {path: f"{text}//\n"}): path for path, text in FILES.items()}

    def ranks(**clues):
        found = rank(Repository(history.path), TRITON, [*paths], Clues(**{"target": "cuda", **clues}))
        return {paths[commit]: found[commit] for commit in sorted(found, key=lambda c: -found[c].weight)}

    return ranks


@pytest.mark.parametrize(
    ("clues", "first"),
    [
        ({"hints": ("hoist_loads",)}, "lib/Transforms/HoistLoads.cpp"),
        ({"hints": ("ToyGPU-Hoist-Loads",), "target": "amdgcn"}, "HoistLoads.cpp"),
        ({"hints": ("fold_empty_loops",)}, "lib/Transforms/Utility.cpp"),
        ({"hints": ("licm",)}, "lib/Transforms/HoistLoads.cpp"),
        ({"hints": ("fold_stores",), "target": "amdgcn"}, "FoldAMDStores.cpp"),
        ({"words": ("cumsum", "assert_close")}, "lib/Lowering/ScanOp.cpp"),
        ({"hints": ("lib/Lowering/Utility.cpp", "GatherOp"), "words": ("gather",)}, "Lowering/GatherOp.cpp"),
        ({"hints": ("LLVM",)}, "cmake/llvm-hash.txt"),
        (
            {"message": "python: /project/lib/Lowering/Utility.cpp:12: f(): Assertion `x' failed."},
            "Lowering/Utility.cpp",
        ),
        (
            {"message": "note: Pipeline failed while executing [`ToyGPUHoistLoads` on"},
            "Transforms/HoistLoads.cpp",
        ),
        ({"message": "k.py:3:0: error: 'tt.dot' op cannot lower a ragged tile: 7"}, "Lowering/Utility.cpp"),
        (
            {"message": "/root/llvm-0a1b/include/llvm/ADT/ArrayRef.h:9: Assertion failed"},
            "cmake/llvm-hash.txt",
        ),
        ({"message": 'File "/site-packages/triton/runtime/jit.py", line 3\nKeyError'}, "runtime/jit.py"),
        ({"words": ("gather", "zeros")}, "lib/Lowering/GatherOp.cpp"),
    ],
)
def test_each_kind_of_clue_puts_its_commit_first(ranked, clues, first):
    ranks = ranked(**clues)

    assert next(iter(ranks)).endswith(first)
    assert sum(each.weight for each in ranks.values()) == pytest.approx(1)
    assert ranks["docs/index.md"].weight == pytest.approx(EVEN_SHARE / len(FILES))


def test_what_a_pass_uses_comes_next_and_another_vendors_code_last(ranked):
    ranks = ranked(hints=("hoist_loads",))

    assert [*ranks][1] == "lib/Analysis/Strides.cpp"
    assert ranks["lib/Analysis/Strides.cpp"].reasons[0] == "changes Strides.cpp, which HoistLoads.cpp uses"
    assert ranks["third_party/amd/lib/HoistLoads.cpp"] == ranks["docs/index.md"]
    assert ranks["lib/Instrument/GatherOp.cpp"] == ranks["docs/index.md"]


@pytest.mark.parametrize("hint", ["no_such_pass", "--", "_", ":(top)*", "é" * 5000])
def test_a_hint_that_names_nothing_changes_nothing(ranked, hint):
    assert ranked(hints=(hint,)) == ranked()


@pytest.mark.parametrize("width", [1, 3])
def test_a_good_guess_saves_builds_and_a_bad_one_costs_few(width):
    size, guess = 256, 100
    weights = [0, *(EVEN_SHARE / size + (1 - EVEN_SHARE) * (at == guess) for at in range(1, size + 1))]

    for culprit in (1, 37, guess - 1, guess, guess + 1, 200, size):
        row = "." * culprit + "F" * (size + 1 - culprit)
        plain, weighted = (simulate_row(row, width=width, weights=each) for each in ((), weights))

        assert weighted.flips == plain.flips == [(culprit - 1, culprit, "regressed")]
        assert weighted.rounds <= plain.rounds + 3
        assert culprit != guess or weighted.builds <= plain.builds / 2


def test_a_hint_orders_the_suspects_and_the_builds_but_not_the_answer(toy, bisect):
    toy.release("1.0.0")
    edits = [toy.commit(f"Edit {number}", {f"native/part{number}.py": "\n"}) for number in range(3)]
    culprit = toy.commit("Double it", toy.native("FACTOR = 2\n"))
    edits += [toy.commit(f"Edit {number}", {f"native/part{number}.py": "\n"}) for number in range(3, 24)]
    toy.release("1.1.0")

    listed = bisect("1.0.0", "1.1.0", "--hint", " Part20 ", "--max-builds", "0")
    first = only_change(listed, "range")["suspects"][0]

    assert (first["commit"], first["reasons"][0]) == (edits[20], "changes part20.py, for the hint Part20")
    assert "Edit 20\n      It changes part20.py" in listed.err
    misled = bisect("1.0.0", "1.1.0", "--hint", "part20")
    assert blamed(misled) == (culprit, "build")
    assert edits[19][:10] in misled.err
