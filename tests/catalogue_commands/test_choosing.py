"""Reading cases and choosing among them, which needs no torch."""

import pytest

from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.errors import UsageError
from oddlane.jobs.suite.run import plan
from tests.support.cases import write_case

SORT = "nan/sort-keeps-values"


def test_cases_lists_ours_and_the_users(oddlane, own):
    write_case(own, "acme/tail-is-kept", "pass", kind="habit")
    listed = {case.pop("id"): case for case in oddlane("cases", "--json").json["cases"]}
    assert listed[SORT]["targets"] == ["cuda", "interpreter"]
    assert listed["acme/tail-is-kept"] == {
        "family": "acme",
        "kind": "habit",
        "targets": ["interpreter"],
        "summary": "The rule of acme/tail-is-kept.",
        "source": "https://example.org/acme/tail-is-kept",
        "file": str(own / "acme" / "tail_is_kept.py"),
    }


def test_a_slip_gets_the_nearest_name_and_status_2(oddlane):
    ran = oddlane("run", "sort-keep-values", "--json")
    assert (ran.status, ran.out) == (2, "")
    assert f"Did you mean {SORT}?" in ran.err


@pytest.mark.parametrize("typed", [SORT, " NaN/Sort_Keeps_Values ", "nan", "nan/", "*/sort-keeps-v*"])
def test_a_case_a_family_or_a_glob(typed):
    chosen = Catalogue().select([typed])
    assert SORT in {case.id for case in chosen}
    assert {case.family for case in chosen} == {"nan"}


@pytest.mark.parametrize(
    ("select", "targets", "words"),
    [
        (["masekd"], [], "Did you mean masked"),
        ([SORT], ["interpeter"], "Did you mean interpreter"),
        ([SORT], ["mlir"], "They run on cuda, interpreter"),
    ],
)
def test_a_selection_of_nothing_is_refused(select, targets, words):
    with pytest.raises(UsageError, match=words):
        plan(Catalogue(), select, targets)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("'promise'", "'wish'", "KIND: Input should be 'promise' or 'habit'"),
        ("TARGETS = ['interpreter']", "", "TARGETS: Field required"),
        ("['interpreter']", "list(ALL)", "TARGETS must be a literal"),
        ("['interpreter']", "['cdua']", "Did you mean cuda"),
        ("def check", "def test", "no function `check`"),
        ("def check", "def (", "can't be read"),
    ],
)
def test_a_faulty_case_is_named_with_its_fault(tmp_path, old, new, words):
    path = write_case(tmp_path, "acme/one", "pass")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(UsageError, match=words) as raised:
        plan(Catalogue(folders=(tmp_path,)), ["acme"])
    assert str(path) in str(raised.value)


def test_a_case_saved_on_windows_is_the_same_case(tmp_path):
    path = write_case(tmp_path, "acme/one", "pass")
    catalogue = Catalogue(folders=(tmp_path,))
    plain = catalogue.case("acme/one")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert catalogue.case("acme/one") == plain


def test_a_users_case_cannot_take_the_name_of_ours(tmp_path):
    write_case(tmp_path, SORT, "pass")
    with pytest.raises(UsageError, match="Two cases are called"):
        Catalogue(folders=(tmp_path,)).select()
