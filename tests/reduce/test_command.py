"""`oddlane reduce` as a user meets it. The scripts are plain Python, which is quick."""

import signal
import subprocess
import sys

import pytest

FAILS = 'import math\nunused = math.pi\ntotal = sum([1, 2])\nassert total == 4, "the sum is wrong"\n'
SLOW_ONCE_SHRUNK = """
import time
started = [0.0]
print("a line that will go")
time.sleep(0 if "print(" + '"a line' in open(__file__).read() else 600)
assert not started, "it had started"
"""


def failure_of(path):
    return subprocess.run([sys.executable, path], capture_output=True, text=True).stderr.splitlines()[-1]


def test_an_issue_saved_on_windows_becomes_a_script(oddlane, tmp_path):
    (tmp_path / "issue.md").write_text(f"It fails:\n```python\n{FAILS}```\n", "utf-8-sig", newline="\r\n")

    ran = oddlane("reduce", "issue.md", "--out", "small.py", "--json")

    assert ran.status == 0, ran.err
    assert (tmp_path / "small.py").read_text() == ran.json["script"]
    assert (ran.json["lines"], ran.json["file"]) == (1, str(tmp_path / "small.py"))
    assert failure_of(tmp_path / "small.py") == "AssertionError: the sum is wrong"


def test_ctrl_c_keeps_the_best_so_far(oddlane, tmp_path):
    (tmp_path / "slow.py").write_text(SLOW_ONCE_SHRUNK)
    with oddlane.start("reduce", "slow.py", "--out", "small.py") as process:
        while "lines after" not in (line := process.stderr.readline()):
            assert line
        process.send_signal(signal.SIGINT)
        said, _ = process.communicate()

    assert process.returncode == 0
    assert "It was stopped, so this is the best so far." in said
    assert failure_of(tmp_path / "small.py") == "AssertionError: it had started"


def test_the_budget_ends_a_run_that_is_under_way(oddlane, tmp_path):
    (tmp_path / "stuck.py").write_text("import time\ntime.sleep(600)\n")

    ran = oddlane("reduce", "stuck.py", "--out", "small.py", "--max-minutes", "0.01")

    assert ran.status == 3
    assert "The time ran out before the subject had been run." in ran.err
    assert not (tmp_path / "small.py").exists()


def test_a_script_that_passes_leaves_the_file_alone(oddlane, tmp_path):
    (tmp_path / "fine.py").write_text("print(1)\n")
    (tmp_path / "small.py").write_text("mine")

    ran = oddlane("reduce", "fine.py", "--out", "small.py", "--force", "--json")

    assert (ran.status, ran.json["verdict"], ran.json["file"]) == (3, "passes", None)
    assert (tmp_path / "small.py").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("big.py --out mine.py", 2, "mine.py exists"),
        ("big.py --out link.py --force", 2, "the subject itself"),
        ("big.py --out missing/small.py", 2, "a folder that exists"),
        ("big.py --out small.py --max-minutes 0", 2, "a positive number"),
        ("big.py --out small.py --project torch", 2, "--good and --bad"),
        ("nan/sort-keeps-values --out small.py", 2, "a case of the catalogue"),
        ("mine.py --out small.py", 3, "can't be parsed"),
    ],
)
def test_bad_input_loses_nothing(quick_oddlane, tmp_path, arguments, status, said):
    (tmp_path / "big.py").write_text(FAILS)
    (tmp_path / "mine.py").write_text("my notes")
    (tmp_path / "link.py").symlink_to("big.py")

    ran = quick_oddlane("reduce", *arguments.split())

    assert ran.status == status and said in ran.err, ran.err
    assert ((tmp_path / "big.py").read_text(), (tmp_path / "mine.py").read_text()) == (FAILS, "my notes")
    assert not (tmp_path / "small.py").exists()
