"""What one run writes never reaches the next, and the user's files stay as they were."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

from oddlane.jobs.errors import UnableError
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.execution.isolation import Isolation
from oddlane.jobs.home import Home
from oddlane.jobs.model import CommandTest, ScriptTest
from oddlane.jobs.sandbox.process import Launcher

PLACES = {
    "work": "Path()",
    "script": "Path(__file__).resolve().parent",
    "home": "Path.home()",
    "xdg": "Path(os.environ['XDG_CACHE_HOME'])",
    "temporary": "Path(tempfile.gettempdir())",
    "layer": "Path(os.environ['PYTHONPATH'].split(':')[1])",
}
COUNTING = """\
import os, tempfile
from pathlib import Path
for place in [{}]:
    count = place / "old" / "count"
    assert count.read_text() == "0", count
    count.write_text("1")
    (place / "new").mkdir()
"""


@pytest.fixture
def folders(tmp_path, monkeypatch):
    for name in PLACES:
        (tmp_path / name / "old").mkdir(parents=True)
        (tmp_path / name / "old" / "count").write_text("0")
    for variable, name in ("HOME", "home"), ("XDG_CACHE_HOME", "xdg"), ("TMPDIR", "temporary"):
        monkeypatch.setenv(variable, str(tmp_path / name))
    monkeypatch.setattr("tempfile.tempdir", None)
    return tmp_path


@pytest.fixture
def run(folders, no_torch):
    environment = replace(no_torch, layers=(folders / "layer",))
    with Executor(Home.at(folders / "home" / "oddlane")) as executor:
        yield lambda test: executor.run(test, environment, None, folder=folders / "work")


@pytest.fixture
def views(tmp_path):
    if not Isolation(Launcher(), tmp_path, tmp_path).has_views:
        pytest.skip("this machine allows no private mounts")


@pytest.fixture
def no_views(monkeypatch):
    monkeypatch.setattr(Isolation, "has_views", False)
    monkeypatch.setattr(
        "oddlane.jobs.sandbox.private_view.SYSTEM_TEMPORARY", None
    )  # Other tests write there.


@pytest.mark.parametrize("as_command", [False, True])
def test_each_run_finds_the_folders_as_they_were(views, folders, run, as_command):
    script = folders / "script" / "s.py"
    script.write_text(COUNTING.format(", ".join(PLACES.values())))
    test = CommandTest(argv=(sys.executable, str(script))) if as_command else ScriptTest(path=script)
    assert [run(test).detail for _ in range(2)] == ["", ""]
    assert {(folders / name / "old" / "count").read_text() for name in PLACES} == {"0"}
    assert not list(folders.glob("*/new"))


def test_a_fork_has_a_view_of_its_own(views, executor, triton, tmp_path):
    script = ScriptTest(
        path=Path("s.py"), source="import os, tempfile; os.mkdir('a'); os.mkdir(tempfile.gettempdir() + '/a')"
    )
    assert [executor.run(script, triton, "interpreter", folder=tmp_path).outcome for _ in range(2)] == [
        "pass"
    ] * 2
    assert not list(tmp_path.iterdir())


def test_a_log_elsewhere_is_kept(folders, run):
    for _ in range(2):
        run(CommandTest(argv=("sh", "-c", f"echo ran >> {folders}/log")))
    assert (folders / "log").read_text() == "ran\nran\n"


@pytest.mark.parametrize("name", PLACES)
def test_with_no_views_a_file_that_carries_state_is_named(no_views, folders, run, name):
    script = folders / "script" / "s.py"
    script.write_text(COUNTING.format(PLACES[name]))
    assert run(ScriptTest(path=script)).outcome == "pass"
    with pytest.raises(UnableError, match=f"read {folders}/{name}/old/count, which an earlier run wrote"):
        run(ScriptTest(path=script))


def test_with_no_views_logs_and_files_written_anew_are_no_state(no_views, run):
    test = CommandTest(argv=("sh", "-c", "echo ran >> log; echo 1 > out; cat out old/count"))
    assert [run(test).outcome for _ in range(3)] == ["pass"] * 3
