"""Comments as people type them, and the commands that they mean."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddlane.bot.commands.grammar import parse
from oddlane.bot.commands.model import (
    Bisect,
    Cancel,
    Check,
    Examine,
    Fuzz,
    Help,
    MistakeError,
    Run,
    Script,
    Status,
)

SORT = Bisect("nan/sort-keeps-values", good="3.3.1", bad="3.4.0")
LINE = "/oddlane bisect nan/sort-keeps-values --good 3.3.1 --bad 3.4.0"


@pytest.mark.parametrize(
    "comment",
    [
        LINE,
        f"{LINE}\r\n",
        f"\ufeff{LINE}",
        f"Looks like a regression.\r\n{LINE}\r\nThanks!",
        f"> It broke last week\n\n{LINE}",
        f"1. First this\n{LINE}",
        f"{LINE}\n---",
        f"{LINE}\n{LINE}",
        f"  {LINE}  ",
        f"{LINE}.",
        f"{LINE} <!-- as agreed -->",
        f"<details>\n\n{LINE}\n\n</details>",
        f'<img width="600" alt="plot" src="plot.png" />\n{LINE}',
        f'<p align="center"><img src="plot.png"></p>\r\n{LINE}',
        f"![plot](plot.png)\n{LINE}",
        f"[image: plot.png]\n{LINE}",
        f"On Tue, 3 Mar 2026 at 09:12, Ann ***@***.***>\nwrote:\n\n> /oddlane cancel\n\n{LINE}",
        f"{LINE}\n\n-----Original Message-----\n/oddlane cancel",
        f"{LINE}\nOn Tue, 3 Mar 2026, Ann wrote:\n/oddlane cancel",
        f"```\nFrom: a log\nTo: nobody\n```\n{LINE}",
        f"{LINE}\nthanks, and sorry for the noise",
        f"{LINE}\n-- \nAnn",
        f"{LINE}\n\u2014Ann",
        LINE.replace(" --bad", "\r\n--bad"),
        LINE.replace(" --good", " --fresh --good").replace(" 3.4.0", "\n3.4.0"),
        "/oddlane bisect --good 3.3.1 --bad 3.4.0 --fresh\nnan/sort-keeps-values",
        LINE.replace(" ", "   "),
        LINE.replace(" ", "\t"),
        LINE.replace(" ", "\u00a0"),
        LINE.replace("--", "\u2014"),
        LINE.replace("--", "\u2013"),
        LINE.replace(" --", " \\\n    --"),
        "/Oddlane Bisect nan/sort-keeps-values --Good 3.3.1 --BAD 3.4.0",
        "/oddlane: bisect --bad=3.4.0 --good = 3.3.1 `nan/sort-keeps-values`",
        "/oddlane bisect 'nan/sort-keeps-values' --good \u201c3.3.1\u201d --bad \"3.4.0\" --fresh",
    ],
)
def test_one_command_however_it_is_typed(comment):
    assert parse(comment) == [SORT]


@pytest.mark.parametrize(
    "comment",
    [
        f"> {LINE}",
        f"> They said:\n{LINE}",
        f"> > ```python\n> > 1\n> > ```\n> {LINE}",
        f"```\n{LINE}\n```",
        f"~~~sh\n{LINE}\n~~~",
        f"````\n```\n{LINE}\n```\n````",
        f"```\n{LINE}",
        f"- a list\n\n  ```\n  {LINE}\n  ```",
        f"    {LINE}",
        f"`{LINE}`",
        f"Try `this:\n{LINE}\n` later",
        f"Try <code>this:\n{LINE}\n</code> later",
        f"Try this: {LINE}",
        f"- {LINE}",
        f"# {LINE}",
        f"<!--\n{LINE}\n-->",
        f"A note <!--\n{LINE}\n-->",
        f"<pre>\n\n{LINE}\n\n</pre>",
        f"<blockquote>\n\n{LINE}\n\n</blockquote>",
        f'<img src="plot.png">\n```\n{LINE}\n```',
        f"Thanks\n\n________________\nFrom: Ann\nSent: Tuesday\nTo: acme/toy\n\n{LINE}",
        f"Thanks\n\n**From:** Ann\n**Date:** Tuesday\n\n{LINE}",
        f"Danke\n\nVon: Ann ***@***.***>\nGesendet: Dienstag\n\n{LINE}",
        f"Merci\n\nLe 3 mars 2026, Ann <notifications@github.com> a\n\u00e9crit :\n\n{LINE}",
        f"Thanks\n\n---- On Tue, 03 Mar 2026 Ann wrote ----\n\n{LINE}",
        f"Thanks\n\n-------- Original message --------\n{LINE}",
        "/oddlanes run",
        "/oddlane/docs has more",
    ],
)
def test_talk_about_a_command_is_not_one(comment):
    assert parse(comment) == []


@pytest.mark.parametrize(
    ("comment", "commands"),
    [
        ("/oddlane", [Help()]),
        ("/oddlane bisect --help", [Help()]),
        ("/oddlane cancel\n/oddlane status", [Cancel(), Status()]),
        ("/oddlane run", [Run()]),
        (f"/oddlane run nan/{'x' * 50}\noob\nThanks", [Run((f"nan/{'x' * 50}", "oob"))]),
        ("/oddlane run nan/*, oob/*", [Run(("nan/*", "oob/*"))]),
        (
            "/oddlane run nan --target cuda --target ptx --with triton == 3.4.0 --with=torch==v2.9",
            [Run(("nan",), ("cuda", "ptx"), ("triton==3.4.0", "torch==v2.9"))],
        ),
        ("/oddlane check --strict", [Check(strict=True)]),
        ("/oddlane check\r\n```Python\r\nx = 1\r\n```", [Check(Script("repro.py", "x = 1\n"))]),
        (
            "```py\nx = '\u2014'\n```\n/oddlane bisect my_bug_.py --all --stop-at Release\n```\na log\n```",
            [Bisect(Script("my_bug_.py", "x = '\u2014'\n"), every_change=True, stop_at="release")],
        ),
        ("/oddlane bisect nan/x --good main~3\n```python\n1\n```", [Bisect("nan/x", good="main~3")]),
        ("/oddlane bisect a.py --by Compile-Time", [Bisect("a.py", by="compile-time")]),
        ("/oddlane bisect a.py --by=Metric:TFLOP/s", [Bisect("a.py", by="metric:TFLOP/s")]),
        ("/oddlane Explain nan/x --good v3.3", [Examine("explain", "nan/x", good="v3.3")]),
        (
            "/oddlane reduce --bad main\n```py\n1\n```",
            [Examine("reduce", Script("repro.py", "1\n"), bad="main")],
        ),
        ("/oddlane fuzz --minutes .5 --seed 0 --operation Floor", [Fuzz(0.5, 0, operations=("floor",))]),
    ],
)
def test_commands(comment, commands):
    assert parse(comment) == commands


@pytest.mark.parametrize(
    ("line", "problem", "corrected"),
    [
        ("bisct nan/x", "unknown command", "bisect nan/x"),
        ("stop", "unknown command", "cancel"),
        ("frobnicate", "unknown command", None),
        ("bisect nan/x --god 1 --bad 2", "unknown option", "bisect nan/x --good 1 --bad 2"),
        ("bisect nan/x -good 1", "unknown option", "bisect nan/x --good 1"),
        ("bisect nan/x --stop-at releases", "bad value", "bisect nan/x --stop-at release"),
        ("run --with triton=3.4.0", "bad value", "run --with triton==3.4.0"),
        ("bisect nan/x 3.3.1 3.4.0", "stray word", "bisect nan/x --good 3.3.1 --bad 3.4.0"),
        ("bisect nan/x 3.3.1..3.4.0", "stray word", "bisect nan/x --good 3.3.1 --bad 3.4.0"),
        ("bisect nan/x good 3.3.1 bad 3.4.0", "stray word", "bisect nan/x --good 3.3.1 --bad 3.4.0"),
        ("cancel everything", "stray word", None),
        ("bisect nan/x --good --bad 2", "no value", None),
        ("bisect nan/x --good 1 --good 2", "given twice", None),
        ("bisect --good 1 --bad 2", "no subject", None),
        ("bisect a.py --by metric:", "bad value", None),
        ("fuzz --minutes nan", "bad value", None),
        ("reduce a.py --out small.py", "not in comments", None),
        ("bisect a.py --by outptu", "bad value", "bisect a.py --by output"),
        ("bisect\n> ```python\n> 1\n> ```", "no subject", None),
        ("bisect\n```python\n1\n```\n```python\n2\n```", "several scripts", None),
        ("run " + "x" * 2000, "too long", None),
        ("\n/oddlane ".join(f"run {n}" for n in range(6)), "too many commands", None),
        ("bisect nan/x --build make", "not in comments", None),
        ("bisect nan/x --repo=../other", "not in comments", None),
        ("bisect --good 1 --bad 2 -- true", "not in comments", None),
        ("bisect tests/test_x.py::test_y", "not in comments", None),
        ("bisect ../x.py\n```python\n1\n```", "not in comments", None),
        ("check kernels.py", "not in comments", None),
        ("run --python python3", "not in comments", None),
        ("run --with ./triton.whl", "bad value", None),
        ("bisect nan/x --good -1", "bad value", None),
        ("bisect nan/x --good main:setup.py", "bad value", None),
    ],
)
def test_mistakes(line, problem, corrected):
    with pytest.raises(MistakeError) as caught:
        parse(f"/oddlane {line}")
    assert (caught.value.problem, caught.value.corrected) == (problem, corrected and f"/oddlane {corrected}")


PIECES = [
    "bisect",
    "run",
    "check",
    "--good",
    "--bad",
    "--with",
    "--",
    "-x",
    "a",
    "a.py",
    "=",
    "`",
    "\n",
    "\\",
    ">",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=8))
def test_any_line_is_a_command_or_a_mistake_and_no_end_starts_with_a_dash(pieces):
    try:
        commands = parse("/oddlane " + " ".join(pieces))
    except MistakeError:
        return
    ends = [end for each in commands if isinstance(each, Bisect) for end in (each.good, each.bad) if end]
    assert not any(end.startswith("-") for end in ends)
