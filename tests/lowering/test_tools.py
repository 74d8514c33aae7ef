"""Which program a target runs, and what it makes of one that is missing, refuses or crashes."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from oddlane.repro.lowering.opt_tool import ToolCrashedError, transform
from oddlane.repro.targets.amdgcn import Amdgcn
from oddlane.repro.targets.base import UnsupportedError
from oddlane.repro.targets.linalg import Linalg
from oddlane.repro.targets.mlir import CONTROL, Mlir
from oddlane.repro.targets.ptx import Ptx

MINUS_ONE = "oob/vector-constant-minus-one-is-poison"


@pytest.mark.parametrize(("target", "advice"), [(Mlir, "mlir-22-tools"), (Linalg, "triton-ascend")])
def test_a_missing_tool_comes_with_the_way_to_get_it(target, advice, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))

    with pytest.raises(UnsupportedError, match=f"was not found.*{advice}"):
        target("it", {}, {}).check_available()


def test_a_tool_that_does_not_start_is_unsupported(script):
    tool = script("mlir-opt", "echo 'libMLIR.so: cannot open shared object file' >&2; exit 127")

    with pytest.raises(UnsupportedError, match=r"does not run: libMLIR\.so"):
        Mlir("mlir", {}, {"mlir-opt": tool}).check_available()


def test_a_tool_of_the_wrong_kind_is_unsupported():
    with pytest.raises(UnsupportedError, match="has no --triton-to-linalg"):
        Linalg("linalg", {}, {"triton-shared-opt": "mlir-opt-22"}).check_available()


def built(environment, prefix):
    return replace(environment, variables={"ODDLANE_PREFIX": str(prefix)}, programs=(prefix / "bin",))


def test_the_mlir_opt_that_a_commit_built_wins_over_the_settings(run, bare, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/mlir-opt").symlink_to(shutil.which("mlir-opt-19"))

    assert run(built(bare, tmp_path), [MINUS_ONE], ["mlir"])[MINUS_ONE, "mlir"].answer == "kept"


def test_the_machines_mlir_opt_never_stands_in_for_a_commits(run, bare, tmp_path):
    (tmp_path / "bin").mkdir()

    result = run(built(bare, tmp_path), [MINUS_ONE], ["mlir"])[MINUS_ONE, "mlir"]

    assert result.outcome == "unsupported"
    assert "put no mlir-opt" in result.detail


def test_lacking_syntax_or_a_pass_is_no_refusal():
    with pytest.raises(UnsupportedError, match="lacks syntax"):
        transform("mlir-opt-22", CONTROL.replace("arith.addi", "arith.add_some"), ["--canonicalize"])
    with pytest.raises(UnsupportedError, match="has no --fold-it-all"):
        transform("mlir-opt-22", CONTROL, ["--fold-it-all"])


def test_an_error_followed_by_an_abort_is_a_crash(script):
    tool = script("opt", "echo 'x.mlir:1:1: error: no such reduction' >&2; kill -ABRT $$")

    with pytest.raises(ToolCrashedError, match=r"crashed \(Aborted\): no such reduction"):
        transform(tool, CONTROL, ["--lower"])


def test_a_clear_refusal_of_a_reduction_passes_and_a_vague_one_fails(run, with_triton, tools, script):
    """triton-shared refuses such a body. Its tool has no wheel, so the real one here is made to refuse."""

    def refusing(name, error):
        body = f"""
            module=$(cat)
            case "$* $module" in
                *--triton-to-linalg*tt.reduce*) echo "<stdin>:3:1: error: {error}" >&2; exit 1;;
            esac
            echo "$module" | {tools["triton-shared-opt"]} "$@"
        """
        return {"like": "linalg", "tool": script(name, body)}

    targets = {
        "clear": refusing(
            "clear", "Only support lowering reduction with body containing 1 max(i/f) or addf."
        ),
        "vague": refusing("vague", "something went wrong"),
    }
    body, start = "nan/linalg-reduce-lowers-or-refuses", "nan/linalg-reduce-starts-from-identity"

    results = run(with_triton("3.6.0"), [body, start], list(targets), targets=targets)

    assert (results[body, "clear"].outcome, results[body, "clear"].answer) == ("pass", "refused")
    assert results[body, "vague"].outcome == "fail"
    assert results[start, "clear"].outcome == "unsupported"


def test_figures_come_from_the_ptxas_that_triton_is_told_to_use(run, with_triton, script):
    environment = with_triton("3.6.0")
    (real,) = (path for layer in environment.python_path for path in Path(layer).glob("triton/**/bin/ptxas"))
    unoptimising = script("ptxas", f'exec {real} --opt-level 0 "$@"')
    targets = {"slow": {"like": "ptx", "arch": "sm_80", "variables": {"TRITON_PTXAS_PATH": unoptimising}}}
    targets["usual"] = {"like": "ptx", "arch": "8.0"}
    targets["unknown"] = {"like": "ptx", "arch": "sm_12"}
    case = "nan/registers-of-max-with-index"

    results = run(environment, [case], list(targets), targets=targets)

    assert results[case, "slow"].figures["registers"] > results[case, "usual"].figures["registers"] > 0
    assert results[case, "unknown"].outcome == "unsupported"


@pytest.mark.parametrize("typed", ["sm_80", "80", "8.0", " SM80 ", "cuda:80"])
def test_an_nvidia_architecture_as_people_write_it(typed):
    assert Ptx("mine", {"arch": typed}, {}).gpu == ("cuda", 80, 32)


@pytest.mark.parametrize(("target", "typed"), [(Ptx, "gfx942"), (Ptx, "8"), (Amdgcn, "MI300")])
def test_an_unknown_architecture_says_how_to_write_one(target, typed):
    with pytest.raises(UnsupportedError, match="Write it as"):
        target("mine", {"arch": typed}, {}).describe()
