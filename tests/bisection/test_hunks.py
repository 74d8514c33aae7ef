"""A Python culprit is narrowed on to its hunks."""

import pytest

from tests.support.verdicts import only_change


def core(*lines):
    """Lines so far apart that each is a hunk of its own."""
    return ("\n" + "# filler\n" * 8).join(lines) + "\n"


@pytest.mark.parametrize(
    ("lines", "added"),
    [
        (("A = 1", "B = 1; EXTRA = 1", "C = 1", "FACTOR = 1 + EXTRA"), ["+FACTOR = 1 + EXTRA"]),
        # Either hunk alone is enough to fail, so neither is the answer.
        (("A = 0; raise_by = 1", "B = 0", "C = 0", "FACTOR = 2"), []),
    ],
)
def test_the_hunk_whose_undo_is_enough_is_shown(toy, bisect, lines, added):
    tail = "FACTOR += globals().get('raise_by', 0)"
    toy.commit("Spread out", toy.python(core=core("A = 0", "B = 0", "C = 0", "FACTOR = 1", tail)))
    toy.release("1.0.0")
    culprit = toy.commit("Rework", toy.python(core=core(*lines, tail), new="X = 1\n"))
    toy.pass_time(1)
    toy.release("1.1.0")

    change = only_change(bisect("1.0.0", "1.1.0"))

    shown = [line for hunk in change["hunks"] for line in hunk["text"].split("\n") if line.startswith("+")]
    assert (change["culprit"]["commit"], shown) == (culprit, added)
    assert [(hunk["path"], hunk["line"]) for hunk in change["hunks"]] == [("src/oddtoy/core.py", 28)] * len(
        added
    )


def test_a_culprit_of_one_hunk_shows_it_in_the_report(toy, bisect):
    toy.release("1.0.0")
    toy.break_python()
    toy.release("1.1.0")

    assert (
        "--- src/oddtoy/core.py:1\n  @@ -1 +1 @@\n  -FACTOR = 1\n" in bisect("1.0.0", "1.1.0", json=False).out
    )
