"""What the catalogue holds, read without running it."""

import ast
import re
from collections import Counter

import pytest

from oddlane.jobs.catalogue.catalogue import Catalogue

CASES = Catalogue().select([])
FEWEST_ON_TARGET = {
    "cuda": 40,
    "interpreter": 40,
    "inductor": 20,
    "ptx": 5,
    "amdgcn": 5,
    "linalg": 4,
    "mlir": 6,
}


def test_each_family_has_its_share_of_ninety_cases():
    families = Counter(case.family for case in CASES)

    assert len(CASES) >= 90
    assert set(families) == {"masked", "nan", "oob"}
    assert min(families.values()) >= 25


@pytest.mark.parametrize(("target", "fewest"), FEWEST_ON_TARGET.items())
def test_each_target_has_its_cases(target, fewest):
    assert sum(target in case.targets for case in CASES) >= fewest


def test_a_kernel_that_runs_on_a_gpu_runs_in_the_interpreter_too():
    assert [case.id for case in CASES if ("cuda" in case.targets) != ("interpreter" in case.targets)] == []


def test_no_two_cases_ask_the_same_question():
    assert [summary for summary, count in Counter(case.summary for case in CASES).items() if count > 1] == []


def test_each_case_links_to_its_source():
    assert [case.id for case in CASES if not re.fullmatch(r"https://\S+", case.source)] == []


def test_each_case_has_a_twin_with_other_code_on_each_of_its_targets():
    def code(text):
        return [ast.dump(node) for node in ast.parse(text).body]

    for case in CASES:
        for target in case.targets:
            assert set(code(case.twin_text(target))) - set(code(case.text)), (case.id, target)


def test_a_case_imports_nothing_of_ours():
    """So that it can be pasted into a bug report."""
    ours = re.compile(r"^\s*(from \.|(from|import) (repro|jobs|bot)\b)", re.MULTILINE)

    assert [case.id for case in CASES if ours.search(case.text)] == []


def test_the_manual_names_only_cases_that_exist(pytestconfig):
    page = (pytestconfig.rootpath / "docs/catalogue.md").read_text()
    named = re.findall(r"`((?:masked|nan|oob)/[\w*-]+)`", page)

    assert len(named) > 20
    for pattern in named:
        assert Catalogue().select([pattern])
