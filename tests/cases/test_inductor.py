"""Every `inductor` case on both of the CPU's back ends, with what torch 2.13.0 is known to answer."""

import re

import pytest

from oddlane.jobs.catalogue.catalogue import Catalogue

TRITON = "3.6.0"
CASES = [case.id for case in Catalogue().select([]) if "inductor" in case.targets]
# The back ends and parameters with which each fails, and how. docs/catalogue.md explains them.
# Which lane is wrong, and what it holds, depend on the width of the CPU's vectors.
FAILURES = {
    "masked/compiled-mask-finds-first-lane": (("c++",), r"first (true|false) along \d: lane \d+: got \d+"),
    "masked/compiled-narrow-integer-extremes": (("c++",), r"amin of uint8: got \d+, want 20"),
    "nan/compiled-division-by-infinity": (
        ("triton, divisor=inf", "c++, divisor=inf"),
        r"floor_divide: .*want -1",
    ),
    "nan/compiled-times-zero-keeps-nan": (
        ("triton, constant=True", "c++, constant=True"),
        r"got 0.*want nan",
    ),
    "oob/compiled-max-pool-index-stays-inside": (
        ("triton, value=-inf", "c++, value=-inf"),
        r"index: .*got -\d",
    ),
    "oob/compiled-index-add-rejects-negative": (("triton", "c++"), "eager rejects the index"),
    "oob/compiled-index-select-rejects-negative": (("triton", "c++"), "eager rejects the index"),
}
# These twins are right as long as masked lanes are zero, so nothing but poison can catch them.
LEAN_ON_ZERO = [
    "masked/compiled-cat",
    "masked/compiled-indirect-load",
    "masked/compiled-looped-reduction",
    "masked/compiled-nll-loss-backward",
    "masked/compiled-padding",
    "masked/compiled-pooling",
    "masked/compiled-scan-and-sort",
]


@pytest.mark.timeout(1800)
@pytest.mark.slow
def test_each_case_answers_as_upstream_does_and_catches_its_twin(run):
    """One test, because the twins find most of their compiling done by the originals."""
    results = run("inductor", TRITON)

    outcomes = {case: result.outcome for case, result in results.items()}
    assert outcomes == dict.fromkeys(CASES, "pass") | dict.fromkeys(FAILURES, "fail")
    for case, (backends, detail) in FAILURES.items():
        assert results[case].failing == backends
        assert re.search(detail, results[case].detail)
    assert {case: result.detail for case, result in results.items() if result.untried} == {}
    assert results["masked/compiled-indirect-load"].answer == "undefined lanes, unused"

    twins = run("inductor", TRITON, twins=True)

    assert list(twins) == CASES
    assert {case: twin.detail for case, twin in twins.items() if twin.outcome != "pass"} == {}
    assert [case for case in LEAN_ON_ZERO if "with undefined lanes set to" not in twins[case].detail] == []
