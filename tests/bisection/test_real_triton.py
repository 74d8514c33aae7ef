"""The main job, with real wheels."""

import shutil

import pytest

from tests.support.verdicts import blamed, only_change, path

FILLS_WITH_OTHER = """
import torch, triton, triton.language as tl

@triton.jit
def pad(x_ptr, out_ptr):
    lanes = tl.arange(0, 4)
    tl.store(out_ptr + lanes, tl.load(x_ptr + lanes, mask=lanes < 2, other=7))

def test_other_fills_masked_lanes():
    out = torch.zeros(4)
    pad[(1,)](torch.ones(2), out)
    assert out.tolist() == [1, 1, 7, 7]
"""


def test_the_sort_regression_is_found_among_the_releases(oddlane):
    ends = ("--good", "3.2", "--bad", "v3.6.0", "--stop-at", "release", "--target", "interpreter")

    ran = oddlane("bisect", "nan/sort-keeps-values", *ends, "--json")

    change = only_change(ran)
    assert (change["direction"], path(change)) == ("regressed", [("release", "3.3.1", "3.4.0")])
    assert (change["culprit"], change["target"], ran.json["builds"]) == (None, "interpreter", 0)
    assert "want nan" in change["after"]["detail"]


@pytest.mark.slow
def test_a_fault_planted_in_tritons_python_is_found_by_overlay(oddlane, history, with_triton, tmp_path):
    [wheel] = with_triton("3.6.0").late_layers
    native = shutil.ignore_patterns("_C", "backends", "__pycache__", "instrumentation")
    shutil.copytree(wheel / "triton", history.path / "python/triton", ignore=native)
    good = history.commit("The Python tree of a release")
    history.commit("Harmless (#1)", {"python/triton/one.py": ""})
    file = "python/triton/runtime/interpreter.py"
    sound = (history.path / file).read_text()
    assert "if other is None:" in sound
    culprit = history.commit(
        "Always fill with zero (#2)", {file: sound.replace("if other is None:", "if True:")}
    )
    history.commit("Harmless (#3)", {"python/triton/two.py": ""})
    (tmp_path / "test_pad.py").write_text(FILLS_WITH_OTHER)
    ends = ("--good", good, "--bad", "main", "--project", "triton", "--repo", history.path)

    ran = oddlane(
        "bisect", "test_pad.py::test_other_fills_masked_lanes", *ends, "--target", "interpreter", "--json"
    )

    assert blamed(ran) == (culprit, "overlay")
    assert ran.json["builds"] == 0
