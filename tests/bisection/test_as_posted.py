"""Bisects reports that were not written for oddlane."""

from tests.support.verdicts import blamed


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
