"""With `--in-checkout`, only the commit answers: not the work tree, and not what an earlier run left."""

import os
import sys

import pytest

from oddlane.jobs.execution.in_checkout import borrowed
from tests.support.verdicts import blamed


@pytest.fixture
def bisect(history, quick_oddlane):
    good = history.commit("Start", {"src/toy.py": "ANSWER = 1\n", "flags": "\n"})
    ends = ("--good", good, "--bad", "main", "--python", sys.executable)
    return lambda *words: quick_oddlane(
        "bisect", "--repo", history.path, *ends, "--in-checkout", "--json", *words
    )


@pytest.mark.parametrize(
    ("file", "text", "node"),
    [
        ("work/src/check.py", "import toy\nassert toy.ANSWER == 1\n", ""),
        ("work/src/test_it.py", "import toy\ndef test_it(): assert toy.ANSWER == 1\n", "::test_it"),
        ("outside.py", "from src import toy\nassert toy.ANSWER == 1\n", ""),
    ],
    ids=["script", "pytest", "outside"],
)
def test_a_file_that_was_never_committed_imports_the_commits_code(
    history, bisect, tmp_path, monkeypatch, file, text, node
):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    history.commit("Pass time")
    culprit = history.commit("Break it", {"src/toy.py": "ANSWER = 22\n"})
    history.commit("Pass more time")
    (tmp_path / "work").symlink_to(history.path)
    (tmp_path / file).write_text(text)

    ran = bisect(f"{tmp_path / file}{node}")

    assert blamed(ran) == (culprit, "build")
    assert "The search needs" not in ran.err, "there is nothing to build"


@pytest.mark.parametrize("build", [(), ("--build", "touch made")], ids=["plain", "built"])
def test_what_one_search_leaves_does_not_answer_for_the_next(history, bisect, build):
    fast = history.commit("Break one", {"flags": "fast\n"})
    history.commit("Pass time")
    small = history.commit("Break the other", {"flags": "fast\nsmall\n"})
    like_make = ("--", "sh", "-c", '[ -s made ] || grep -c $0 flags > made; [ "$(cat made)" = 0 ]')

    assert blamed(bisect(*build, *like_make, "fast")) == (fast, "build")
    assert blamed(bisect(*build, *like_make, "small")) == (small, "build")


@pytest.mark.parametrize(
    ("text", "python_path"),
    [
        ("import os; exec(open(os.environ['PWD'] + '/src/toy.py').read())", ""),
        ("from toy import ANSWER", "src"),
        ("from toy import ANSWER", "{}/src"),
    ],
    ids=["PWD", "relative", "absolute"],
)
@pytest.mark.parametrize("start", [(), ("--", sys.executable)], ids=["script", "command"])
def test_the_users_variables_lead_into_the_checkout(history, bisect, monkeypatch, text, python_path, start):
    good = history.commit(
        "Check it", {"tools/check.py": f"{text}\nassert ANSWER == 1\n", "toy.py": "ANSWER = 1"}
    )
    culprit = history.commit("Break it", {"src/toy.py": "ANSWER = 22\n"})
    history.commit("Pass time")
    monkeypatch.setenv("PWD", str(history.path))
    monkeypatch.setenv("PYTHONPATH", python_path.format(history.path))

    assert blamed(bisect("--good", good, *start, "tools/check.py")) == (culprit, "build")


def test_a_scripts_neighbour_goes_before_a_namesake_at_the_top(history, bisect):
    good = history.commit("Check it", {"src/check.py": "import toy\nassert toy.ANSWER == 1\n"})
    history.commit("Add a namesake", {"toy.py": "ANSWER = 3\n"})
    culprit = history.commit("Break it", {"src/toy.py": "ANSWER = 22\n"})

    assert blamed(bisect("--good", good, "src/check.py")) == (culprit, "build")


def test_a_script_that_no_commit_has_is_no_answer(history, bisect):
    history.commit("Pass time")

    ran = bisect("--", sys.executable, "missing.py")

    assert (ran.status, ran.json["verdict"]) == (3, "unable")


def contents(folder):
    return {
        path: path.is_dir() or (path.lstat().st_mode, path.lstat().st_mtime_ns, path.read_bytes())
        for path in folder.rglob("*")
    }


def test_a_checkout_is_put_back_as_it_was_even_after_a_kill(tmp_path):
    checkout = tmp_path / "checkout"
    (checkout / "folder").mkdir(parents=True)
    for name in ("edited", "removed", "replaced", "folder/inner"):
        (checkout / name).write_text("as built")
        os.utime(checkout / name, (1, 1))
    (checkout / "link").symlink_to("edited")
    before = contents(checkout)

    def spoil():
        (checkout / "edited").write_text("as used.")
        for name in ("removed", "replaced", "folder/inner", "link"):
            (checkout / name).unlink()
        (checkout / "replaced/deep").mkdir(parents=True)
        (checkout / "folder").rmdir()
        (checkout / "folder").symlink_to(tmp_path)

    with borrowed(checkout):
        spoil()
    assert contents(checkout) == before

    spoil()
    checkout.with_suffix(".used").touch()
    with borrowed(checkout):
        assert contents(checkout) == before
