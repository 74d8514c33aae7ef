"""`bisect --check --finding` in a history that has other findings all along."""

import pytest

from oddlane.repro.instrumentation.fingerprint import fingerprint

KERNEL = """\
import triton
import triton.language as tl

@triton.jit
def total(x_ptr, out_ptr):
    lanes = tl.arange(0, 8)
    old = tl.load(x_ptr + lanes, mask=lanes < 3)
    {name} = tl.load(x_ptr + lanes, mask=lanes < 5{other})
    tl.store(out_ptr, tl.sum(old + {name}, 0))
"""


@pytest.mark.slow
def test_it_blames_neither_an_older_finding_nor_a_later_edit_of_the_line(oddlane, history, tmp_path):
    good = history.commit("Add a kernel", {"sums.py": KERNEL.format(name="x", other=", other=0")})
    culprit = history.commit("Tidy the load", {"sums.py": KERNEL.format(name="x", other="")})
    bad = history.commit("Rename a variable", {"sums.py": KERNEL.format(name="new", other="")})
    (tmp_path / "use.py").write_text("import torch, sums\nsums.total[(1,)](torch.ones(5), torch.ones(1))\n")
    aim = fingerprint("undefined-lane", str(history.path / "sums.py"), 8)
    ends = ("--repo", history.path, "--good", good, "--bad", bad, "--build", "cp sums.py $ODDLANE_PREFIX")
    ran = oddlane("bisect", "use.py", "--check", "--finding", aim, *ends, "--json")
    assert ran.status == 0, ran.out + ran.err
    assert ran.json["changes"][0]["culprit"]["commit"] == culprit
    assert f"--finding {aim}" in ran.out
