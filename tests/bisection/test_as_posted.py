"""Bisects reports that were not written for oddlane."""

import pytest

from tests.support.reports import notebook
from tests.support.verdicts import blamed, notes, only_change


def test_an_issues_markdown_is_the_test(toy, bisect, tmp_path):
    toy.release("1.0.0")
    culprit = toy.break_python()
    toy.release("1.1.0")
    (tmp_path / "issue.md").write_text(
        "```py\nimport oddtoy\n```\nThen\n```py\nassert oddtoy.answer() == 1\n```"
    )

    ran = bisect("1.0.0", "1.1.0", subject="issue.md")

    assert blamed(ran) == (culprit, "overlay")
    assert ran.json["replay"].startswith("oddlane bisect issue.md ")


def test_a_change_in_what_a_notebook_shows_is_found_beside_noise_and_a_new_warning(toy, bisect, tmp_path):
    toy.release("1.0.0")
    toy.commit("Warn", toy.python(old="import sys\nprint('Deprecated', file=sys.stderr)\n"))
    culprit = toy.break_python()
    toy.pass_time(1)
    toy.release("1.1.0")
    cells = (
        "!pip install oddtoy\nimport importlib.util, os, random, oddtoy",
        "if importlib.util.find_spec('oddtoy.old'):\n    import oddtoy.old",
        "print(oddtoy.__file__, os.environ['ODDLANE_REVISION'], random.random())\noddtoy.answer()",
    )
    (tmp_path / "repro.ipynb").write_text(notebook(*cells))

    ran = bisect("1.1.0", "1.0.0", subject="repro.ipynb")

    change = only_change(ran)
    assert (change["direction"], change["culprit"]["commit"]) == ("drifted", culprit)
    assert (change["after"]["detail"], notes(ran.json)) == ("- 1\n+ 2", [])
    assert change["culprit"]["checks"][-1]["kind"] == "undo"


@pytest.mark.parametrize(
    ("script", "by", "noted"),
    [
        ("print(oddtoy.answer())", " Status", []),
        ("print([oddtoy.answer()] * 20000)", "output", ["long-output"]),
    ],
)
def test_output_is_not_compared_if_turned_off_or_too_long(toy, bisect, tmp_path, script, by, noted):
    toy.release("1.0.0")
    toy.break_python()
    toy.release("1.1.0")
    (tmp_path / "repro.py").write_text(f"import oddtoy\n{script}\n")

    ran = bisect("1.0.0", "1.1.0", "--by", by, "--all", "--stop-at", "release")

    assert (ran.json["verdict"], notes(ran.json)) == ("no-change", [*noted, "unseen"])
    assert f"--by {by.strip().lower()}" in ran.json["replay"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (("--by", "colour"), "--by takes status"),
        (("--by", "output", "--check"), "no --check"),
        (("--by", "time", "--jobs", "2"), "can't take --jobs"),
    ],
)
def test_a_wrong_by_is_refused(bisect, options, said):
    ran = bisect("1.0.0", "1.1.0", *options)

    assert (ran.status, said in ran.err) == (2, True)
