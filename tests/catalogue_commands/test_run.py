"""`oddlane run` as a user types it, on real Triton wheels."""

import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from tests.support.cases import write_case

SORT = "nan/sort-keeps-values"
BROKEN = ("--target", "interpreter", "--with", "triton==3.4.0")


def test_the_matrix_marks_the_release_that_broke_a_case(oddlane):
    ran = oddlane(
        "run", SORT, "--with", "triton==3.3.1", "--with", " Triton==v3.4 ", "--target", "interpreter"
    )
    assert ran.status == 1, ran.err
    header, row, *_ = (line.split() for line in ran.out.splitlines())
    assert header == ["case", "target", "3.3.1", "3.4.0"]
    assert row == [SORT, "interpreter", "pass", "FAIL", "*"]
    assert "New failures (in 3.4.0)" in ran.out


def test_a_baseline_gates_on_new_failures_alone(oddlane, own, tmp_path):
    for name in ("known", "mended", "breaks"):
        write_case(own, f"acme/{name}", f"assert {name!r} not in os.environ['FAULTS']")
    write_case(own, "acme/habit", "assert 'habit' not in os.environ['FAULTS']", kind="habit")
    gated = ("run", "acme", *BROKEN, "--baseline", "ci/known.json")

    saved = oddlane(
        "run", "acme", *BROKEN, "--save-baseline", "ci/known.json", "--json", FAULTS="known mended"
    )
    assert saved.status == 1
    assert saved.json["environment"]["triton"] == "3.4.0"
    assert [each["outcome"] for each in saved.json["results"]] == ["pass", "pass", "fail", "fail"]

    quiet = oddlane(*gated, FAULTS="known habit")
    assert quiet.status == 0
    assert "Fixed (since the baseline)\n    acme/mended on interpreter: passes now" in quiet.out
    assert "1 drifted. 0 new failures, 1 fixed." in quiet.out

    assert oddlane(*gated, "--junit", "junit.xml", FAULTS="known breaks").status == 1
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "skipped")] == ["4", "1", "1"]
    assert suite.find("testcase[failure]").get("name").startswith("acme/breaks[interpreter")


def test_exported_failures_fail_alike_without_oddlane(oddlane, own, tmp_path, with_triton):
    parameters = "import torch\nPARAMETERS = {'pick': [min, max]}"
    write_case(
        own,
        "acme/compiled",
        "target.expect(given['pick'](1, 2 + torch.rand(1).item()), 1)",
        targets=["ptx"],
        declarations=parameters,
    )
    ran = oddlane("run", SORT, "acme", *BROKEN, "--target", "ptx", "--export", "out", "--json")
    details = {each["case"]: each["detail"] for each in ran.json["results"]}

    environment = with_triton("3.4.0", "interpreter")
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, environment.python_path))}
    for case, name in [
        (SORT, "nan_sort_keeps_values_on_interpreter.py"),
        ("acme/compiled", "acme_compiled_on_ptx.py"),
    ]:
        ended = subprocess.run(
            [environment.python, "-B", tmp_path / "out" / name], env=variables, capture_output=True, text=True
        )
        assert ended.stderr.splitlines()[-1] == f"AssertionError: {details[case].rpartition(' (')[0]}"


def test_a_missing_tool_is_unsupported_and_needs_no_torch(cold_oddlane, tmp_path):
    (tmp_path / "oddlane.toml").write_text('[catalogue.tools]\nmlir-opt = "./absent/mlir-opt"\n')
    ran = cold_oddlane(
        "run", "--target", "mlir", "--config", "oddlane.toml", "--save-baseline", "b.json", "--json"
    )
    assert ran.status == 3
    assert {each["outcome"] for each in ran.json["results"]} == {"unsupported"}
    assert "absent/mlir-opt was not found" in ran.json["unavailable"]["mlir"]
    assert "torch" not in ran.json["environment"]
    assert not (tmp_path / "b.json").exists()


def test_a_run_of_only_unsupported_cases_is_no_success(oddlane, own, tmp_path):
    write_case(own, "acme/lacking", "target.require(False, 'no tensor cores')")
    ran = oddlane("run", "acme", *BROKEN, "--save-baseline", "b.json")
    assert ran.status == 3
    assert "Nothing was tested" in ran.err
    assert not (tmp_path / "b.json").exists()

    write_case(own, "acme/right", "pass")
    assert oddlane("run", "acme", *BROKEN).status == 0


def test_the_catalogue_under_plain_pytest(oddlane, own, tmp_path):
    write_case(own, "acme/right", "pass")
    write_case(own, "acme/wrong", "target.expect([1, 2], [1, 3])")
    write_case(own, "acme/drifts", "assert False", kind="habit")
    write_case(own, "acme/lacking", "target.require(False, 'no tensor cores')")
    variables = os.environ | {name: str(value) for name, value in oddlane.variables.items()}
    command = [sys.executable, "-m", "pytest", "--oddlane", "-k", "acme"]
    ended = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert "lane 1: got 2, want 3" in ended.stdout, ended.stdout + ended.stderr
    assert re.search(r"1 failed, 1 passed, 1 skipped, \d+ deselected, 1 xfailed", ended.stdout)


def test_the_manuals_own_case_and_target_work(oddlane, tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()
    (tmp_path / "oddlane.toml").write_text(re.search(r"```toml\n(.*?)```", manual, re.S)[1])
    (tmp_path / "cases" / "acme").mkdir(parents=True)
    (tmp_path / "cases/acme/tail_is_untouched.py").write_text(
        re.search(r"```python\n(.*?)```", manual, re.S)[1]
    )
    write_case(
        tmp_path / "cases",
        "acme/toothless",
        "target.expect(2, 2)",
        kind="habit",
        targets=["ampere"],
        declarations="TWIN = {'(2': '(2.0'}",
    )
    ran = oddlane("run", "acme", *BROKEN, "--target", "ampere", "--config", "oddlane.toml", "--twins")
    assert ran.status == 1, ran.err
    assert "acme/toothless on ampere\n    the twin passes" in ran.out
    assert "1 caught, 1 not caught." in ran.out
