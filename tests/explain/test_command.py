"""`oddlane explain` on real wheels."""

import os
import subprocess
import textwrap
from pathlib import Path

import pytest

from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.explain import explain
from oddlane.jobs.model import ScriptTest, Variant, Wheel
from oddlane.jobs.projects import TRITON
from oddlane.jobs.sandbox.bubblewrap import Sandbox

# Triton 3.6 runs the inner loop of a flattened nest though its range is empty. The case evaluates the PTX.
EMPTY_LOOP = '''
"""An empty inner loop adds nothing, in a flattened nest too."""

import numpy as np
import triton
import triton.language as tl

KIND = "promise"
TARGETS = ["ptx"]


@triton.jit
def total(out_ptr, start, stop):
    seen = 100
    for row in tl.range(3, flatten=True):
        for column in tl.range(start, stop):
            seen += 2
    tl.store(out_ptr, seen)


def check(target):
    target.expect(target.follow(total, np.zeros(1, np.int32), 5, 2)["out_ptr"], 100)
'''
COMPILES = """
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

@triton.jit
def total(out_ptr, stop):
    seen = 0
    for row in tl.range(3, flatten=True):
        for column in tl.range(stop):
            seen += column
    tl.store(out_ptr, seen)

made = triton.compile(ASTSource(total, {"out_ptr": "*i32", "stop": "i32"}), GPUTarget("cuda", 90, 32))
"""
KERNEL = """
import torch
import triton
import triton.language as tl

@triton.jit
def fill(out_ptr, BLOCK: tl.constexpr):
    tl.store(out_ptr + tl.arange(0, BLOCK), 1)

out = torch.zeros(4)
"""


def write(folder, name, text):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(textwrap.dedent(text).lstrip())
    return name


def names(ran):
    return [each["name"] for each in ran.json["switches"]]


def test_a_miscompiled_case_gets_its_pass_and_a_workaround_that_beats_a_warm_cache(
    oddlane, tmp_path, with_triton
):
    write(tmp_path, "loops/empty.py", EMPTY_LOOP)
    write(tmp_path, "oddlane.toml", '[catalogue]\nfolders = ["loops"]')
    ran = oddlane("explain", "loops/empty", "--with", "triton==3.6.0", "--config", "oddlane.toml", "--json")

    assert (ran.status, ran.json["layer"], names(ran)) == (0, "triton-passes", ["fuse_nested_loops"]), ran.err
    (switch,) = ran.json["switches"]
    assert switch["role"] == "lead"
    assert "-      %maxsi = arith.maxsi" in switch["ir_difference"]
    assert ran.json["tried"] < 15

    environment = with_triton("3.6.0")
    variables = {"PYTHONPATH": os.pathsep.join(map(str, environment.python_path)), "TRITON_CACHE_DIR": "kept"}

    def loops(pasted):
        write(tmp_path, "count.py", f"{pasted}{COMPILES}print(made.asm['ttgir'].count('scf.for'))")
        command = [environment.python, "count.py"]
        return int(subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables))

    assert [loops(""), loops(switch["workaround"])] == [1, 2]


def test_a_failure_in_the_interpreter_has_a_layer_and_no_switch(oddlane, tmp_path):
    script = f"{KERNEL}fill[(1,)](out, BLOCK=2)\nassert out.sum() == 4, out\n"
    ran = oddlane("explain", write(tmp_path, "issue.md", f"Hello\n```python{script}```\n"), "--json")
    assert (ran.status, ran.json["layer"], names(ran)) == (1, "triton-frontend", [])
    assert "tensor([1., 1., 0., 0.])" in ran.json["failure"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["absent.py"], "There is no file"),
        (["a.py", "--project", "torch"], "use --with"),
        (["a.py", "--target", "pxt"], "ptx"),
    ],
)
def test_wrong_usage(quick_oddlane, tmp_path, arguments, said):
    write(tmp_path, "a.py", "")
    ran = quick_oddlane("explain", *arguments)
    assert (ran.status, said in ran.err) == (2, True), ran.err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "status", "verdict", "layer"),
    [
        ("print(1)", 3, "passes", "unknown"),
        ("import no_such_module", 3, "unable", "unknown"),
        (
            "import torch\nassert torch.compile(abs, backend='eager')(torch.ones(1)) < 0",
            1,
            "no-switch",
            "eager",
        ),
        # It passes in the interpreter, so it is compiled too.
        (f"{KERNEL}\nfill[(1,)](out, BLOCK=4, num_warps=3)", 1, "no-switch", "triton-frontend"),
    ],
    ids=["passes", "import", "eager", "only-compiled"],
)
def test_other_endings(oddlane, tmp_path, script, status, verdict, layer):
    quicker = ["--target=interpreter"] * ("compile" in script)
    ran = oddlane("explain", write(tmp_path, "s.py", script), *quicker, "--json")
    assert (ran.status, ran.json["verdict"], ran.json["layer"]) == (status, verdict, layer), ran.err


@pytest.mark.slow
def test_a_pytest_node_that_fails_only_with_dynamic_shapes(oddlane, tmp_path):
    test = """
    import torch

    def test_sizes():
        def size_is_known(x):
            return x + torch.fx.experimental.symbolic_shapes.has_static_value(x.shape[0])

        compiled = torch.compile(size_is_known, backend="eager")
        assert [compiled(torch.zeros(n))[0].item() for n in (2, 3)] == [1, 1]
    """
    ran = oddlane(
        "explain", write(tmp_path, "test_a.py", test) + "::test_sizes", "--target=interpreter", "--json"
    )
    assert (ran.status, ran.json["layer"], names(ran)) == (0, "dynamo", ["dynamic"]), ran.err


@pytest.mark.slow
def test_a_case_in_which_inductor_folds_a_product_with_zero(oddlane, tmp_path):
    case = '''
    """Infinity times zero is NaN."""

    import torch

    KIND = "promise"
    TARGETS = ["inductor"]


    def check(target):
        target.expect_as_eager(lambda x: {"product": x * 0}, torch.tensor([1.0, torch.inf]))
    '''
    write(tmp_path, "folds/zero.py", case)
    write(tmp_path, "oddlane.toml", '[catalogue]\nfolders = ["folds"]')
    ran = oddlane("explain", "folds/zero", "--with", "torch==2.13.0", "--config", "oddlane.toml", "--json")
    assert (ran.status, ran.json["layer"]) == (0, "inductor"), ran.err
    assert names(ran)[0] == "constant_fold_uniform_value"
    assert "aten.full" in ran.json["switches"][0]["ir_difference"]


@pytest.mark.slow
def test_the_good_releases_ptxas_is_tried_in_the_sandbox(warm_home):
    script = f"{COMPILES}assert '.version 8.7' not in made.asm['ptx'], 'made for ptxas 12.8'"
    bad, good = (Variant(sources=(Wheel(project=TRITON, version=each),)) for each in ("3.6.0", "3.8.0"))
    with Executor(warm_home, Sandbox()) as executor:
        found = explain(executor, ScriptTest(path=Path("s.py"), source=script), bad, "ptx", good)
    assert (found.layer, [(each.kind, each.name) for each in found.switches]) == (
        "ptxas",
        [("tool", "ptxas")],
    )
