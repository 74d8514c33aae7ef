"""`oddlane fuzz` on real wheels, with one fault planted in Inductor and one in the interpreter."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

TRITON = "3.7.1"
FLOOR = ("fuzz", "--target", "interpreter", "--operation", "floor", "--jobs", 1, "--json")


@pytest.fixture
def planted(tmp_path):
    (tmp_path / "planted").mkdir()
    shutil.copy(Path(__file__).with_name("planted.py"), tmp_path / "planted" / "sitecustomize.py")
    return tmp_path / "planted"


def test_a_fault_in_inductor_is_found_shrunk_and_grouped(oddlane, planted):
    arguments = ("--target", "inductor", "--operation", "erf", "--programs", 6, "--seed", 1, "--jobs", 1)
    ran = oddlane("fuzz", *arguments, "--json", PYTHONPATH=planted)

    assert ran.status == 1, ran.err
    (finding,) = ran.json["findings"]
    assert finding["id"] == "inductor/erf-nan"
    assert finding["hits"] > 1
    assert finding["summary"].endswith("got 0.0, want nan")
    script = Path(finding["file"]).read_text()
    assert "def f(x):\n    x = torch.erf(x)\n    return x\n" in script
    assert "tensor([2" in script
    assert len(script.splitlines()) <= 30


@pytest.mark.slow
def test_check_finds_a_stray_read_that_leaves_the_result_right(oddlane, planted):
    arguments = ("--target", "check", "--operation", "tanh", "--programs", 2, "--seed", 1, "--jobs", 1)
    ran = oddlane("fuzz", *arguments, "--json", PYTHONPATH=planted)

    assert ran.status == 1, ran.err
    # The fault is in every kernel with a tail, so another operation may show it too.
    files = {finding["id"]: finding["file"] for finding in ran.json["findings"]}
    assert "check/tanh-out-of-bounds-read" in files
    assert [oddlane("check", file).status for file in files.values()] == [0] * len(files)


def test_a_fault_in_the_interpreter_is_kept_at_ctrl_c_and_known_next_time(
    oddlane, planted, with_triton, tmp_path
):
    with oddlane.start(*FLOOR, "--seed", 1, "--save-baseline", "known.json", PYTHONPATH=planted) as process:
        assert any(line.startswith("new ") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        first = json.loads(process.communicate()[0])
    assert (process.returncode, first["interrupted"]) == (1, True)
    assert first["findings"][0]["id"] == "interpreter/floor"

    again = oddlane(*FLOOR, "--seed", 2, "--programs", 8, "--baseline", "known.json", PYTHONPATH=planted)
    assert (again.status, again.json["programs"]) == (0, 8)
    (finding,) = again.json["findings"]
    assert (finding["id"], finding["known"]) == ("interpreter/floor", True)
    assert finding["hits"] > 1

    # Without the fault its script passes, by itself and as a case.
    environment = with_triton(TRITON, "interpreter")
    variables = {"PYTHONPATH": os.pathsep.join(map(str, environment.python_path)), "TRITON_INTERPRET": "1"}
    subprocess.run([environment.python, finding["file"]], env=os.environ | variables, check=True)
    (tmp_path / "oddlane.toml").write_text('[catalogue]\nfolders = ["findings"]\n')
    (result,) = oddlane("run", "interpreter/floor", "--config", "oddlane.toml", "--json").json["results"]
    assert result["outcome"] == "pass"


def test_kernels_compile_for_a_gpu_that_is_not_here(oddlane):
    targets = ("--target", " PTX", "--target", "amdgcn")
    ran = oddlane(
        "fuzz", *targets, "--operation", "loop", "--programs", 5, "--seed", 1, "--jobs", 1, "--json"
    )

    assert (ran.status, ran.json["discarded"], ran.json["findings"]) == (0, 0, [])
    assert {name: each["programs"] for name, each in ran.json["targets"].items()} == {"ptx": 3, "amdgcn": 2}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("--minutes", 1, "--programs", 5), "not both"),
        (("--minutes", "nan"), "above 0"),
        (("--target", "indcutor"), "inductor"),
        (("--operation", "erf"), "needs --target"),
        (("--baseline", "missing.json"), "can't be read"),
        (("--baseline", "other.json"), "not a baseline of `fuzz`: findings"),
        (("--out", "other.json/scripts"), "--out needs a folder"),
        (("--save-baseline", "nowhere/known.json"), "a folder that exists"),
    ],
)
def test_wrong_usage_is_refused_before_any_work(quick_oddlane, tmp_path, arguments, said):
    (tmp_path / "other.json").write_text('{"schema": 1, "results": []}')
    ran = quick_oddlane("fuzz", *arguments)
    assert ran.status == 2
    assert said in ran.err
