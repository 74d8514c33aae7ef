"""Each gets a clear message and the contract's exit status, and none a culprit."""

import socket
import subprocess

import pytest

from tests.support.command import EXECUTABLE
from tests.support.verdicts import notes, only_change, path


@pytest.fixture
def released(toy):
    toy.release("1.0.0")
    toy.break_python()
    toy.release("1.1.0")


@pytest.mark.parametrize(
    ("good", "bad", "options", "subject", "said"),
    [
        ("1.0.0", "1.1.0", (), "nan/sort-keep-values", "Did you mean nan/sort-keeps-values?"),
        ("1.0.0", "1.1.0", (), "nan", "is a family"),
        ("1.0.0", "1.1.0", (), "missing.py", "There is no file missing.py."),
        ("1.0.0", "1.5.0", (), "repro.py", "There are: 1.0.0, 1.1.0."),
        ("1.0.0", "v1.0", (), "repro.py", "the same revision"),
        ("1.0.0", "no-such-branch", (), "repro.py", "has no revision 'no-such-branch'"),
        ("--output=x", "1.1.0", (), "repro.py", "is not a revision"),
        ("main~1", "main", ("--stop-at", "release"), "repro.py", "needs two wheels"),
        ("1.0.0", "1.1.0", ("--python", "repro.py"), "repro.py", "neither a Python"),
        ("1.0.0", "1.1.0", ("--target", "cdua"), "repro.py", "Did you mean cuda?"),
        ("main~1", "main", ("--repo", "/nowhere"), "repro.py", "not a git repository"),
    ],
)
def test_wrong_usage(released, bisect, good, bad, options, subject, said):
    ran = bisect(good, bad, *options, subject=subject)

    assert (ran.status, ran.out) == (2, "")
    assert said in ran.err
    assert "Traceback" not in ran.err


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("import not_installed_anywhere", "No module named 'not_installed_anywhere'"),
        ("x = = 1", "at `x = = 1`"),
    ],
)
def test_a_script_that_loads_at_neither_end(released, bisect, tmp_path, script, said):
    (tmp_path / "repro.py").write_text(script)

    ran = bisect("1.0.0", "1.1.0")

    assert (ran.status, ran.json["verdict"], ran.json["changes"]) == (3, "unable", [])
    assert said in ran.err


def test_no_route_to_the_git_host_still_gives_the_release(toy, released, bisect):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://someone:secret@127.0.0.1:{closed.getsockname()[1]}/toy.git"
        ran = bisect("1.0.0", "1.1.0", settings=toy.table(clone=url))

    change = only_change(ran, "range")
    assert (path(change), change["culprit"]) == ([("release", "1.0.0", "1.1.0")], None)
    assert (notes(change), change["candidates"]) == (["no-history"], ["1.1.0"])
    assert "git can't fetch http://127.0.0.1" in ran.err
    assert "secret" not in ran.err + ran.out


@pytest.mark.parametrize("kibibytes", [4, 1500])
def test_a_full_disk(toy, tmp_path, kibibytes):
    toy.commit("Grow", toy.python(large="#" * 2_000_000))
    toy.release("1.0.0")
    toy.break_python()
    toy.release("1.1.0")
    (tmp_path / "oddlane.toml").write_text(toy.table())
    small = ["bwrap", "--dev-bind", "/", "/", "--size", str(kibibytes * 1024), "--tmpfs", tmp_path / "home"]
    command = [EXECUTABLE, "bisect", "repro.py", "--good", "1.0.0", "--bad", "1.1.0", "--project", "oddtoy"]
    variables = ["--setenv", "ODDLANE_HOME", tmp_path / "home", "--setenv", "ODDLANE_CONFIG", "oddlane.toml"]

    ran = subprocess.run([*small, *variables, *command], cwd=tmp_path, capture_output=True, text=True)

    assert ran.returncode == 3, ran.stderr
    assert "disk is full" in " ".join(ran.stdout.split())
    assert "Traceback" not in ran.stderr
