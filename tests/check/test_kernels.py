"""Faulty kernels beside their correct twins, and correct programs that must not be disturbed."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from unittest.mock import ANY

import pytest

from oddlane.bot.reports.check.wording import advice, detail
from oddlane.jobs.check.program import run_check
from oddlane.jobs.model import CheckTest, Variant
from oddlane.jobs.queue.hardware import find_gpu
from oddlane.jobs.sandbox.process import Launcher
from tests.check.truth import LARGE, PROGRAMS, TWINS, mistakes, owed, passed

PYTEST = ("-m", "pytest", "-c", os.devnull, "--rootdir=.", "--confcutdir=.", "-p", "no:cacheprovider", "-rpf")
ALL = (*TWINS, "undisturbed.py")
A_FEW = (
    "block_pointer or argmin or another_argument or scalar_zero or descriptor or tuning or stencil "
    "or lanes_trade or first_round"
)

needs_gpu = pytest.mark.skipif(find_gpu() is None, reason="needs a GPU")


@pytest.mark.parametrize(
    ("triton", "chosen"),
    [
        *[(release, "") for release in ("3.2.0", "3.9.0")],
        *[(release, A_FEW) for release in ("3.3.1", "3.4.0", "3.5.1", "3.6.0", "3.7.1", "3.8.0")],
    ],
)
def test_each_fault_is_named_and_nothing_else(oddlane, triton, chosen):
    options = ("--target", "interpreter", "--with", f"triton=={triton}")
    require_the_truth(oddlane, options, *ALL, "-k", chosen, at_least=21 if chosen else 280)


@needs_gpu
def test_each_fault_is_named_and_nothing_else_on_the_gpu(oddlane):
    require_the_truth(oddlane, ("--target", "cuda"), *ALL, at_least=290)


@pytest.mark.parametrize("triton", ["3.2.0", "3.9.0"])
def test_each_product_that_would_wrap_is_named_and_no_other(oddlane, triton):
    options = ("--large", "--target", "interpreter", "--with", f"triton=={triton}")
    require_the_truth(oddlane, options, LARGE, at_least=18)


@needs_gpu
def test_each_product_that_would_wrap_is_named_and_no_other_on_the_gpu(oddlane):
    require_the_truth(oddlane, ("--large", "--target", "cuda"), LARGE, at_least=20)


def require_the_truth(oddlane, options, *arguments, at_least):
    oddlane.folder = PROGRAMS
    ran = oddlane("check", "--json", *options, "--", *PYTEST, *arguments)
    report = ran.json
    assert (ran.status, report["program_status"], report["problem"]) == (1, 0, None), ran.err
    assert len(passed(ran.err)) >= at_least
    assert mistakes(report, passed(ran.err), interpreted="interpreter" in options) == {}
    assert report["unchecked"] == []
    places = [(each["kind"], each["file"], each["line"]) for each in report["findings"]]
    assert len(places) == len(set(places))


@pytest.mark.parametrize("file", [*TWINS, LARGE])
def test_every_faulty_twin_owes_a_finding(file):
    assert all(owed(file).values())


def test_the_advice_fits_the_fault_and_repeats_are_skipped(check):
    result = check(PROGRAMS / "advised.py")
    said = {each.kernel: f"{detail(each)} {advice(each)}" for each in result.findings}
    assert {
        kernel: re.findall("Mask the|too small|negative|Give it a `b|64 bits", text)
        for kernel, text in said.items()
    } == {
        "no_mask": ["Mask the"],
        "too_few_parts": ["too small"],
        "told_too_large": ["too small"],
        "negative": ["negative"],
        "no_boundary_check": ["Give it a `b"],
        "wrong_shape": ["too small"],
        "wrapped": ["64 bits"],
        "racing": [],
    }
    assert "the offset should be 2147483648" in said["wrapped"]
    assert "Program (0, 0, 0) writes `out_ptr[0]`, and program (0, 1, 0) stores to it too" in said["racing"]
    assert (result.launches, result.skipped) == (9, 19)


def test_what_cannot_be_judged_is_listed_and_still_runs(check):
    result = check(PROGRAMS / "unjudgeable.py", memory_limit=2**20)
    assert result.program_status == 0, result.output
    assert [(each.kernel, each.launches, each.reason) for each in result.unchecked] == [
        ("too_large", 2, "the storages that it writes are larger than the limit of 1 MiB"),
        ("foreign", 1, "it follows a pointer into memory that is not a known tensor's"),
        ("raising", 1, ANY),
    ]
    assert (result.findings, result.status(), result.status(strict=True)) == ((), 0, 3)


def test_a_fault_in_inductors_code_names_the_operation_in_the_model(check):
    result = check("compiled_model.py", "faulty", "own-kernel", folder=PROGRAMS)
    assert (result.program_status, result.unchecked) == (0, ()), result.output
    finding, own = result.findings
    assert (own.kernel, own.kind, own.generated) == ("overrun", "out-of-bounds-write", None)
    assert finding.kind == "undefined-lane"
    assert finding.source.startswith("tmp0 = tl.load(in_ptr0")
    made = finding.generated
    assert "per_row" in made.operations
    assert "aten.sum" in made.operations
    assert (made.function, made.file) == ("totals", "compiled_model.py")


def test_a_buffer_of_inductors_is_unwritten_too(check):
    (finding,) = check(PROGRAMS / "compiled_buffer.py").findings
    assert (finding.kind, finding.kernel) == ("uninitialized-read", "accumulate")
    assert "empty_strided" in finding.related[0].source


@needs_gpu
def test_what_a_gpu_cannot_judge_is_listed_and_still_runs(oddlane):
    ran = oddlane("check", "--json", "--target", "cuda", "--max-size", "1MiB", PROGRAMS / "unjudgeable.py")
    assert ran.status == 0, ran.err
    assert [each["kernel"] for each in ran.json["unchecked"]] == [
        "too_large",
        "foreign",
        "captured",
        "beside_a_capture",
        "described",
        "raising",
    ]


@needs_gpu
def test_a_kernel_that_inductor_copied_is_named_by_its_own_line(oddlane):
    oddlane.folder = PROGRAMS
    ran = oddlane("check", "--json", "--target", "cuda", "--", "compiled_model.py", "faulty", "own-kernel")
    generated, own = ran.json["findings"]
    assert "aten.sum" in generated["generated"]["operations"]
    assert (own["file"], own["kind"]) == ("compiled_model.py", own["source"].partition("# finds: ")[2])


@needs_gpu
def test_a_kernel_that_a_plain_run_cached_is_checked_without_its_source_file(provider, tmp_path, monkeypatch):
    environment = provider.provide(Variant(), "cuda")
    program = ("compiled_model.py", "faulty", "cached")
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(cache := tmp_path / "inductor"))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, environment.python_path)))
    subprocess.run([environment.python, *program], cwd=PROGRAMS, check=True)
    for generated in cache.rglob("*.py"):
        generated.unlink()
    result = run_check(CheckTest(argv=program), environment, "cuda", Launcher(), PROGRAMS)
    assert "cached kernels: 1" in result.output
    (finding,) = result.findings
    assert finding.source.startswith("tmp0 = tl.load(in_ptr0")
    assert "aten.sum" in finding.generated.operations


@needs_gpu
def test_an_edited_kernel_is_not_called_clean_by_inductors_old_copy(oddlane, tmp_path):
    mended = (PROGRAMS / "compiled_operator.py").read_text()
    reports = []
    for text in (mended, mended.replace(", other=0.0", "")):
        (tmp_path / "model.py").write_text(text)
        cache = tmp_path / "inductor"
        reports.append(
            oddlane("check", "--json", "--target", "cuda", "model.py", TORCHINDUCTOR_CACHE_DIR=cache)
        )
    first, second = (ran.json for ran in reports)
    assert first["summary"].startswith("Clean")
    # A torch that notices the edit gives the finding itself.
    assert second["findings"] or "another version" in second["unchecked"][0]["reason"]


@needs_gpu
def test_a_launch_that_goes_round_the_hooks_is_not_called_clean(oddlane):
    oddlane.folder = PROGRAMS
    ran = oddlane("check", "--json", "--target", "cuda", "--", "compiled_model.py", "unseen")
    assert (ran.status, ran.json["program_status"]) == (3, 0)
    assert re.match(r"a hook is not working: Inductor launched triton_\w+ unseen", ran.json["problem"])


@needs_gpu
@pytest.mark.parametrize("way", ["cpp_wrapper", "AOTInductor"])
def test_a_model_that_launches_from_cpp_is_listed(oddlane, way):
    ran = oddlane("check", "--json", "--target", "cuda", "--", PROGRAMS / "compiled_to_cpp.py", way)
    assert ran.json["program_status"] == 0, ran.err
    (listed,) = ran.json["unchecked"]
    assert (way in listed["kernel"], listed["launches"]) == (True, 2)
    assert "Clean" not in ran.json["summary"]


@pytest.mark.parametrize("triton", ["3.6.0", "3.9.0"])
def test_inductors_static_launcher_hands_over_each_launch(with_triton, tmp_path, triton):
    seen = compile_ahead(with_triton(triton, "ptx"), PROGRAMS / "launched_statically.py", cache=tmp_path)
    assert seen["handed"] == [["total", [2, 1, 1], ["x", "out", "xnumel"]]]
    assert seen["poisoned"] == ["tl.store(out, tl.sum(tl.load(x + lanes, mask=lanes < xnumel), 0))"]
    assert seen["hooked"] == seen["unhooked"]
    assert seen["unseen"] == ["total"]


@pytest.mark.parametrize("triton", ["3.2.0", "3.5.1", "3.9.0"])
@pytest.mark.slow
def test_the_gpu_variant_compiles_and_knows_where_each_pointer_came_from(with_triton, tmp_path, triton):
    program = PROGRAMS / "compiled_ahead.py"
    learnt = compile_ahead(with_triton(triton, "ptx"), program, cache=tmp_path)
    lines = enumerate(program.read_text().splitlines(), 1)
    marks = {str(number): re.search(r"  # from:(.*)", line) for number, line in lines}
    assert learnt["accesses"] == {number: mark[1].split() for number, mark in marks.items() if mark}
    assert len(re.findall(r"atom\.\S*min\.s64|red\.\S*min\.s64", learnt["ptx"])) >= len(learnt["accesses"])
    assert "vprintf" not in learnt["ptx"]

    if triton == "3.5.1":  # Triton's cache now holds this kernel under the other file's name.
        copy = Path(shutil.copy(program, tmp_path / "a copy.py"))
        assert compile_ahead(with_triton(triton, "ptx"), copy, cache=tmp_path)["files"] == [str(copy)]


@pytest.mark.parametrize("triton", ["3.6.0", "3.9.0"])
def test_a_variant_is_compiled_again_only_when_it_must_be(with_triton, tmp_path, triton):
    assert compile_ahead(with_triton(triton, "ptx"), PROGRAMS / "compiled_again.py", cache=tmp_path) == {
        "first": [1, True],
        "another ptxas": [0, True],
        "the kernel itself from another ptxas": [0, True],
        "another folder": [0, True],
        "other options": [1, False],
        "another build of Triton": [1, True],
        "half a note": [1, True],
        "files deleted": [1, True],
    }


def compile_ahead(environment, program, cache):
    path = os.pathsep.join(map(str, [*environment.python_path, Path(__file__).parents[2]]))
    variables = os.environ | {"PYTHONPATH": path, "TRITON_CACHE_DIR": str(cache), "TRITON_INTERPRET": "0"}
    ended = subprocess.run([environment.python, program], env=variables, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)
