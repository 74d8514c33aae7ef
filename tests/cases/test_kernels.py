"""Every Triton kernel of the catalogue in the real interpreter, with what upstream is known to answer."""

import pytest

from oddlane.jobs.catalogue.catalogue import Catalogue

PINNED = "3.6.0"
CASES = [case.id for case in Catalogue().select([]) if "interpreter" in case.targets]
# docs/catalogue.md explains each.
FAILURES = {
    "nan/clamp-defaults-to-a-bound": "got [nan, nan]",
    "nan/maximum-minimum-default-to-the-number": "maximum: lane 0: got nan, want 2",
    "nan/sort-keeps-values": "want nan",
    "nan/topk-keeps-the-largest": "got 14.0, want 15",
    "oob/histogram-count-outgrows-input-type": "got 82, want 594",
    "oob/histogram-drops-stray-values": "lane 7: got 128, want 64",
}
RELEASES = ("3.0.0", "3.3.1", "3.4.0", "3.9.0")
HISTORY = {
    "masked/cumsum-ranks-active-lanes": ("pass", "fail", "pass", "pass"),
    "masked/histogram-excludes-masked-lanes": ("unsupported", "unsupported", "pass", "pass"),
    "masked/sum-counts-active-lanes": ("fail", "pass", "pass", "pass"),
    "nan/atomic-max-orders-special-values": ("fail", "fail", "pass", "pass"),
    "nan/descriptor-pads-with-nan": ("unsupported", "unsupported", "unsupported", "pass"),
    "nan/max-min-skip-nan": ("fail", "fail", "fail", "pass"),
    "oob/block-pointer-load-pads-with-zero": ("pass", "pass", "pass", "unsupported"),
    "oob/histogram-count-outgrows-input-type": ("pass", "pass", "pass", "unsupported"),
    "oob/histogram-store-stays-in-its-bins": ("fail", "fail", "fail", "pass"),
}


def test_each_case_answers_as_upstream_does(run):
    results = run("interpreter", PINNED)

    outcomes = {case: result.outcome for case, result in results.items()}
    assert outcomes == dict.fromkeys(CASES, "pass") | dict.fromkeys(FAILURES, "fail")
    for case, detail in FAILURES.items():
        assert detail in results[case].detail
    untried = [choice for result in results.values() for choice in result.untried]
    assert [choice for choice in untried if "bfloat16" not in choice] == []


@pytest.mark.slow
def test_each_twin_is_caught(run):
    results = run("interpreter", PINNED, twins=True)

    assert list(results) == CASES
    assert {case: result.detail for case, result in results.items() if result.outcome != "pass"} == {}


@pytest.mark.parametrize("column", range(len(RELEASES)), ids=RELEASES)
def test_a_fault_shows_in_its_releases_and_a_lacking_feature_is_none(run, column):
    results = run("interpreter", RELEASES[column], list(HISTORY))

    assert {case: result.outcome for case, result in results.items()} == {
        case: outcomes[column] for case, outcomes in HISTORY.items()
    }
    # In these interpreters a builtin stays patched after a launch, which must not hide it from later choices.
    assert [case for case, result in results.items() if result.outcome == "pass" and result.untried] == []
