"""What is left of compiled text, and so what a diff across a culprit shows."""

import difflib

from oddlane.jobs.model import CaseTest
from oddlane.repro.targets.ir import normalise

NAMED = """#loc = loc("/home/a (old)/k.py":7:1)
module {
  tt.func public @k(%x_ptr: f32 loc("x_ptr"(#loc)), %y: f32 loc("y"(#loc))) {
    %m = arith.cmpf ogt, %x_ptr, %y : f32 loc(callsite("f)"("k.py":1:2) at #loc))
    %m_0 = arith.select %m, %x_ptr, %y : f32 loc(unknown)
    %0 = memref.alloc() : memref<4xf32> loc(#loc)
  } loc(#loc)
}"""
NUMBERED = """module {
  tt.func public @k(%arg0: f32, %arg1: f32) {
    %7 = arith.cmpf ogt, %arg0, %arg1 : f32
    %8 = arith.select %7, %arg0, %arg1 : f32
    %alloc = memref.alloc() : memref<4xf32>
  }
}"""


def changed(before, after):
    lines = difflib.ndiff(before.splitlines(), after.splitlines())
    return [" ".join(line.split()) for line in lines if line[0] in "+-"]


def test_locations_and_the_names_of_values_make_no_difference():
    assert normalise(NAMED) == normalise(NUMBERED)
    assert "memref.alloc() : memref<4xf32>" in normalise(NAMED)


def test_one_more_operation_changes_one_line():
    longer = (
        NUMBERED.replace("%8", "%9").replace("%7", "%8").replace("    %8 =", "%7 = ub.poison : f32\n    %8 =")
    )

    assert changed(normalise(NUMBERED), normalise(longer)) == ["+ %poison = ub.poison : f32"]


def test_swapped_arguments_still_show():
    assert normalise(NUMBERED) != normalise(NUMBERED.replace("%7, %arg0, %arg1", "%7, %arg1, %arg0"))


def test_generated_source_loses_its_paths_and_temporaries():
    def source(folder, n):
        return f"""# kernel path: /tmp/{folder}/a.py
include('/tmp/{folder}/a.h')
tmp{n} = tl.load(x + 1, other=0.0)
tmp{n + 1} = tmp{n} != tmp{n}
tl.store(out, tmp{n + 1})"""

    assert normalise(source("one", 3)) == normalise(source("two", 14))
    assert normalise(source("one", 3)).splitlines() == [
        "include('a.h')",
        "tmp_load = tl.load(x + 1, other=0.0)",
        "tmp_ne = tmp_load != tmp_load",
        "tl.store(out, tmp_ne)",
    ]


def test_a_real_change_between_releases_shows_with_no_noise_around_it(executor, with_triton, tmp_path):
    subject = CaseTest(case="oob/lowered-far-index-is-not-wrapped")

    before, after = (
        executor.run(subject, with_triton(release), "amdgcn", folder=tmp_path).ir
        for release in ("3.0.0", "3.6.0")
    )

    difference = changed(before, after)
    assert "- global_load_dword v, v[], off" in difference
    assert "+ buffer_load_dword v, v, s[], 0 offen" in difference
    assert not [line for line in difference if "tt.load" in line or "tt.addptr" in line]
    for noise in ("loc(", ".loc", ".py", "debug", "Ltmp"):
        assert noise not in before + after
