import shlex
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from oddlane.bot.reports.bisection import markdown, terminal
from oddlane.jobs.bisect.request import End, Request
from oddlane.jobs.bisect.result import Change, Culprit, Note, Result, Sample, Step
from oddlane.jobs.model import Overlay, Run, ScriptTest, Variant, Wheel
from oddlane.jobs.projects import TRITON

PARENT, CULPRIT = "a" * 40, "b" * 40


def found(text="Sort faster (#6492)", script="repro.py", notes=()):
    def sample(commit, seen, failures):
        overlay = Overlay(project=TRITON, commit=commit, wheel=Wheel(project=TRITON, version="3.3.1"))
        counts = {"runs": 4, "passes": 4 - failures, "failures": failures}
        facts = {"python": "3.11.7", "triton": "3.3.0"}
        return Sample(
            revision=commit, variant=Variant(sources=(overlay,)), example=seen, environment=facts, **counts
        )

    ends = {"good": End(level="release", revision="3.3.1"), "bad": End(level="release", revision="3.4.0")}
    change = Change(
        direction="regressed",
        target="ptx",
        confidence=0.99999,
        path=(Step(project="triton", level="commit", before=PARENT, after=CULPRIT),),
        before=sample(PARENT, Run(outcome="pass", ir="load\nselect\n"), 0),
        after=sample(CULPRIT, Run(outcome="fail", detail=f"lane 3: {text}", ir="load\nmax\n"), 4),
        culprit=Culprit(
            project="triton", commit=CULPRIT, subject=text, pull_request=6492, evidence="overlay"
        ),
        notes=notes,
    )
    request = Request(project=TRITON, test=ScriptTest(path=Path(script)), target="ptx", **ends)
    return request, Result(verdict="found", changes=(change,))


def test_the_answer_comes_first_and_the_replay_last():
    for text in (markdown(*found()), terminal(*found())):
        parts = [
            "broke in triton commit",
            "#6492",
            "lane 3",
            "passes 4 of 4",
            "99.9%",
            "-select",
            "python 3.11.7",
        ]
        places = [text.index(part) for part in [*parts, "oddlane bisect repro.py --good 3.3.1 --bad 3.4.0"]]
        assert places == sorted(places)


def test_the_replay_is_one_command_whatever_the_script_is_called():
    replay = terminal(*found(script="my repro; $(x).py")).splitlines()[-1]

    assert shlex.split(replay)[:3] == ["oddlane", "bisect", "my repro; $(x).py"]


hostile = st.lists(
    st.sampled_from(
        [
            "@everyone",
            "#7",
            "<b>",
            "<!-- oddlane",
            "`",
            "```",
            "[a](b)",
            "\n",
            "\r",
            " ",
            "|",
            "\\",
            "*",
            "\x1b[2J",
        ]
    )
).map("".join)


@given(hostile)
def test_other_peoples_text_stays_text(text):
    request, result = found(text, f"x{text}.py", (Note(kind="no-history", detail=text),))
    comment = markdown(request, result)
    tokens = MarkdownIt("commonmark").enable("table").parse(comment)
    inline = [child for token in tokens for child in token.children or ()]

    words = "".join(child.content for child in inline if child.type == "text")
    assert not set(words) & set("@#<[*`")
    assert {child.type for child in inline} <= {"text", "code_inline", "link_open", "link_close"}
    assert sum(child.type == "link_open" for child in inline) == 2
    assert sum(token.type == "html_block" for token in tokens) == 2
    assert "<!--" not in comment
    assert "\x1b" not in terminal(request, result)
