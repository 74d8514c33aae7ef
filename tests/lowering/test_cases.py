"""Every case of the four compiling targets, for real, with what upstream is known to answer."""

import pytest

from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.suite.run import plan

TARGETS = ["ptx", "amdgcn", "linalg", "mlir"]

# With Triton 3.6.0, triton-ascend 3.2.0 and LLVM 22. docs/back-ends.md explains each.
FAILURES = {
    ("masked/lowered-other-differs-by-lane", "ptx"): "lane 17: got 17, want 18",
    ("oob/lowered-far-index-is-not-wrapped", "amdgcn"): "x_ptr[4294967298] gives 12",
    ("nan/linalg-reduce-starts-from-identity", "linalg"): "got 'undefined', want -2",
    ("nan/linalg-argmax-of-infinities", "linalg"): "got -1, want 0",
    ("oob/lowered-gather-honours-its-guard", "linalg"): "read x_ptr[-1]",
    ("masked/vector-copy-keeps-its-mask", "mlir"): "lane 1: got 2.0, want -1",
    ("masked/vector-reduction-ignores-masked-lanes", "mlir"): "got -1.4013e-45, want -1.0",
    ("oob/vector-fold-gives-no-real-element", "mlir"): "mlir-opt-22 crashed",
}
ANSWERS = {
    ("masked/lowered-load-fills-zero", "ptx"): "zero, predicate",
    ("masked/lowered-load-fills-zero", "amdgcn"): "zero, range check",
    ("masked/linalg-load-leaves-lanes-unfilled", "linalg"): "unfilled",
    ("nan/combine-folds-to-four-operations", "ptx"): "4 operations",
    ("nan/linalg-reduce-lowers-or-refuses", "linalg"): "lowered",
    ("nan/linalg-reduce-starts-from-identity", "linalg"): "starts from undefined",
    ("oob/vector-static-index-is-refused", "mlir"): "refused",
    ("oob/vector-constant-minus-one-is-poison", "mlir"): "poison",
    ("oob/vector-constant-index-is-kept", "mlir"): "kept",
}


def test_each_case_answers_as_upstream_does(run, with_triton):
    results = run(with_triton("3.6.0"), [], TARGETS)

    assert len(results) == len(plan(Catalogue(), [], TARGETS))
    not_passing = {key: result.outcome for key, result in results.items() if result.outcome != "pass"}
    assert not_passing == dict.fromkeys(FAILURES, "fail")
    for key, detail in FAILURES.items():
        assert detail in results[key].detail
    assert {key: results[key].answer for key in ANSWERS} == ANSWERS
    # A pass may hide parameters that were unsupported, and says so in its detail.
    assert [key for key, result in results.items() if result.outcome == "pass" and result.detail] == []
    assert results["nan/registers-of-max-with-index", "ptx"].figures == {"registers": 48, "spills": 0}
    assert results["nan/registers-of-max-with-index", "amdgcn"].figures == {"registers": 30, "spills": 0}


@pytest.mark.slow
def test_each_twin_is_caught(run, with_triton):
    results = run(with_triton("3.6.0"), [], TARGETS, twins=True)

    assert len(results) == len(plan(Catalogue(), [], TARGETS))
    assert {key: result.detail for key, result in results.items() if result.outcome != "pass"} == {}


@pytest.mark.parametrize(
    ("release", "on_amd", "other_by_lane"),
    [("3.0.0", "zero, exec mask", "fail"), ("3.9.0", "zero, range check", "pass")],
)
def test_the_oldest_and_the_newest_triton_compile(run, with_triton, release, on_amd, other_by_lane):
    cases = ["masked/lowered-load-fills-zero", "masked/lowered-other-differs-by-lane"]

    results = run(with_triton(release), cases, ["ptx", "amdgcn"])

    assert results[cases[0], "ptx"].answer == "zero, predicate"
    assert results[cases[0], "amdgcn"].answer == on_amd
    assert results[cases[1], "ptx"].outcome == other_by_lane


def test_an_older_llvm_answers_otherwise(run, bare):
    results = run(bare, ["oob/vector-*minus-one*"], ["mlir"], tools={"mlir-opt": "mlir-opt-19"})

    assert {case: (result.outcome, result.answer) for (case, _), result in results.items()} == {
        "oob/vector-static-minus-one-is-poison": ("fail", "refused"),
        "oob/vector-constant-minus-one-is-poison": ("fail", "kept"),
        "oob/vector-minus-one-is-safe-in-spirv": ("fail", "crash"),
    }
