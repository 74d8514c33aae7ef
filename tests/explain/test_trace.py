"""Reading a run's trace, and the switches and the text that follow from it."""

import ast
import json

from markdown_it import MarkdownIt

from oddlane.bot.reports.explain import markdown, summary
from oddlane.jobs.explain.result import Explanation, Switch
from oddlane.jobs.explain.switches import torch_switches, workaround
from oddlane.jobs.explain.trace import Trace, ir_difference

INDUCTOR = "torch._inductor.config"


def trace(*events):
    return Trace.read("".join(json.dumps([*event, None][:3]) + "\n" for event in events).encode())


def test_a_crash_is_placed_in_the_pass_that_never_ended():
    crashed = trace(("enter", "source"), ("leave", "source"), ("enter", "ttgir"), ("enter", "mlir:p.add_cse"))
    assert (crashed.stopped_stage, crashed.stopped_pass, crashed.errors) == ("ttgir", "p.add_cse", 1)


def test_an_error_that_the_program_got_over_is_not_where_it_stopped():
    tuned = trace(("enter", "cubin"), ("raise", "cubin"), ("enter", "cubin"), ("leave", "cubin"))
    assert (tuned.stopped, tuned.errors) == ((), 1)


def test_nothing_that_a_script_writes_to_the_trace_becomes_code_in_a_workaround():
    code = "x); __import__('os').system('id')  # "
    failing = trace(
        ("lowering", code),
        ("lowering", "aten.add.Tensor"),
        ("decomposition", "aten.x\nprint(1)"),
        ("enter", "fx:a', 1 if 1 else '"),
        ("options", INDUCTOR, {code: True, "flag": True, "text": "a"}),
    )
    good = trace(("options", INDUCTOR, {code: False, "flag": False, "text": code}))
    groups = torch_switches(failing, good, "inductor")
    assert {"flag", "aten.add.Tensor"} <= {each.name for group in groups for each in group}
    for group in groups:
        assert "__import__" not in workaround(group) and "print" not in workaround(group)
        assert not any(isinstance(node, ast.IfExp) for node in ast.walk(ast.parse(workaround(group))))
    assert Trace.read(b'\xff{\n[1]\n["ir"').ir == {}


def test_defaults_are_those_that_differ_and_new_flags_that_are_on():
    failing = trace(("options", INDUCTOR, {"same": 1, "raised": 8, "new_on": True, "new_off": False}))
    good = trace(("options", INDUCTOR, {"same": 1, "raised": 4, "gone": True}))
    (group,) = torch_switches(failing, good, "inductor")
    assert [each.lines for each in group] == [(f"{INDUCTOR}.raised = 4",), (f"{INDUCTOR}.new_on = False",)]


def test_layouts_are_shown_only_if_nothing_else_differs():
    def kernel(layout, operation):
        return trace(
            ("ir", "ttgir", f"module {{\n %0 = {operation} : tensor<4xf32, {layout}>\n tt.return\n}}")
        )

    failing = kernel("#ttg.slice<{dim = 1, parent = #blocked}>", "arith.addf")
    assert "#blocked" not in ir_difference(failing, kernel("#blocked1", "arith.mulf"), "p")
    assert "+ %mulf = arith.mulf : tensor<4xf32>" in ir_difference(
        failing, kernel("#blocked1", "arith.mulf"), "p"
    )
    assert "#blocked1" in ir_difference(failing, kernel("#blocked1", "arith.addf"), "p")


def test_a_scripts_text_stays_text_in_a_comment():
    text = "```\n@octocat <img src=x> [a](https://example.com) #12"
    switch = Switch(kind="pass", name=text, role="lead", workaround=text, ir_difference=text)
    explanation = Explanation(
        verdict="switch", failure=text, stopped_in=text, switches=(switch,) * 2, environment={"cpu": text}
    )
    for comment in (markdown(explanation), summary(explanation)):
        tokens = [each for block in MarkdownIt().parse(comment) for each in block.children or [block]]
        outside_code = "".join(each.content for each in tokens if each.type not in ("fence", "code_inline"))
        assert "octocat" in comment
        assert not any(word in outside_code for word in ("octocat", "img", "example", "#12"))
        assert "link_open" not in [each.type for each in tokens]
