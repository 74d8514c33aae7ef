"""Scripts, pytest nodes and commands, in environments with no torch."""

from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.home import Home
from oddlane.jobs.model import CommandTest, PytestTest, ScriptTest


def shell(line):
    return CommandTest(argv=("sh", "-c", line))


@pytest.mark.parametrize(
    ("subject", "outcome", "failure"),
    [
        (shell("true"), "pass", None),
        (shell("exit 125"), "unsupported", None),
        (shell("exit 2"), "fail", "exit"),
        (shell("echo right; kill -SEGV $$"), "fail", "crash"),
        (shell("sh -c 'kill -ABRT $$'; exit $?"), "fail", "crash"),
        (shell("kill -KILL $$"), "error", None),
        (shell("head -c 1 /dev/zero > /dev/full"), "error", None),
        (CommandTest(argv=("no-such-program",)), "fail", "import"),
        (ScriptTest(path=Path("a.py"), source="import nowhere"), "fail", "import"),
        (ScriptTest(path=Path("a.py"), source="assert 1 == 2"), "fail", "assertion"),
        (ScriptTest(path=Path("a.py"), source="def ("), "fail", "import"),
        (
            ScriptTest(path=Path("a.py"), source="import atexit, os; atexit.register(os.abort)"),
            "fail",
            "crash",
        ),
        (
            ScriptTest(path=Path("a.py"), source="raise RuntimeError('Found no NVIDIA driver')"),
            "unsupported",
            None,
        ),
        (ScriptTest(path=Path("missing.py")), "unsupported", None),
    ],
)
def test_how_a_program_ends(executor, no_torch, tmp_path, subject, outcome, failure):
    seen = executor.run(subject, no_torch, None, folder=tmp_path)
    assert (seen.outcome, seen.failure) == (outcome, failure), seen


@pytest.mark.parametrize(
    ("node", "outcome", "words"),
    [
        ("test_a.py::test_right", "pass", ""),
        ("test_a.py::test_wrong", "fail", "assert 3 == 4"),
        ("test_a.py::test_skipped", "unsupported", "skipped"),
        ("test_a.py::test_gone", "unsupported", "no such test"),
        ("test_broken.py", "unsupported", "nowhere"),
    ],
)
def test_only_a_test_that_ran_is_right_or_wrong(
    executor, no_torch, tmp_path, monkeypatch, node, outcome, words
):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-qq")
    (tmp_path / "test_broken.py").write_text("import nowhere\n")
    (tmp_path / "test_a.py").write_text(
        "import pytest\n"
        "def test_right(): pass\n"
        "def test_wrong(): assert 3 == 4\n"
        "def test_skipped(): pytest.skip('no GPU')\n"
    )
    seen = executor.run(PytestTest(node=node), no_torch, None, folder=tmp_path)
    assert seen.outcome == outcome and words in seen.detail, seen
    assert sorted(each.name for each in tmp_path.iterdir()) == ["test_a.py", "test_broken.py"]


def test_pytest_is_judged_by_its_report_and_not_by_what_is_printed(executor, no_torch, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-s")
    (tmp_path / "test_a.py").write_text(
        "import pytest\ndef test_it(): print('3 passed'); pytest.skip('no')\n"
    )
    assert (
        executor.run(PytestTest(node="test_a.py"), no_torch, None, folder=tmp_path).outcome == "unsupported"
    )


def test_a_compilers_crash_keeps_its_message(executor, no_torch, tmp_path):
    said = 'echo "python: /src/Gather.cpp:{}: void lower(): Assertion \\`{}\' failed."; kill -ABRT $$'
    first, moved, other = (
        executor.run(shell(said.format(*words)), no_torch, None, folder=tmp_path)
        for words in [(10, "isWarpLocal()"), (12, "isWarpLocal()"), (10, "idx < size()")]
    )
    assert first.detail == "it crashed with SIGABRT: Assertion `isWarpLocal()' failed"
    assert first.signature == moved.signature != other.signature


def test_a_failure_on_a_full_disk_is_no_verdict(executor, no_torch, tmp_path, monkeypatch):
    monkeypatch.setattr("oddlane.jobs.execution.judging.LEAST_FREE_BYTES", 1 << 60)
    outcomes = [
        executor.run(shell(line), no_torch, None, folder=tmp_path).outcome for line in ("false", "true")
    ]
    assert outcomes == ["error", "pass"]


def test_a_hang_ends_with_all_that_it_started(impatient_executor, no_torch, tmp_path):
    seen = impatient_executor.run(shell("setsid sleep 600 & echo $!; wait"), no_torch, None, folder=tmp_path)
    assert (seen.outcome, seen.failure) == ("fail", "hang")
    assert not psutil.pid_exists(int(seen.output))


def test_the_revision_wins_over_a_copy_beside_the_script(executor, no_torch, tmp_path):
    layer = tmp_path / "layer"
    layer.mkdir()
    (layer / "toy.py").write_text("ORIGIN = 'layer'")
    (tmp_path / "toy.py").write_text("ORIGIN = 'work tree'")
    (tmp_path / "s.py").write_text(
        "import sys; sys.path.insert(0, '.'); import toy; assert toy.ORIGIN == 'layer'"
    )
    environment = replace(no_torch, layers=(layer,), modules=("toy",))
    script = ScriptTest(path=Path("s.py"))

    assert executor.run(script, environment, None, folder=tmp_path).outcome == "pass"
    (layer / "toy.py").unlink()
    seen = executor.run(script, environment, None, folder=tmp_path)
    assert (seen.outcome, seen.detail) == ("unsupported", "this revision installed no module called toy")


def test_the_hash_follows_the_files_that_a_subject_names(executor, tmp_path):
    subjects = [
        ScriptTest(path=Path("t.py")),
        PytestTest(node="t.py::a"),
        CommandTest(argv=("sh", "t.py")),
    ]
    hashes = []
    for text in ("one", "two", "one"):
        (tmp_path / "t.py").write_text(text)
        hashes.append({executor.content_hash(subject, tmp_path) for subject in subjects})
    assert hashes[0] == hashes[2] and len(hashes[0] | hashes[1]) == 6


def test_what_a_killed_executor_left_is_swept_and_a_live_one_is_not(tmp_path):
    home = Home.at(tmp_path)
    scratch = home.cache / "scratch"
    (scratch / "abandoned").mkdir(parents=True)
    with Executor(home), Executor(home):
        assert len([each for each in scratch.iterdir() if each.is_dir()]) == 2
    assert not [each for each in scratch.iterdir() if each.is_dir()]
