"""The steps of `explain`, with each run's outcome given in advance."""

import itertools
import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.explain import explain
from oddlane.jobs.model import Run, ScriptTest, Variant

FAIL = Run(outcome="fail", failure="assertion", signature="wrong", detail="got 1, want 2")
OTHER = Run(outcome="fail", failure="exception", signature="no generated code")
PASS = Run(outcome="pass", printed="sum 5.0")
EVENTS = [
    ["dynamo", "", None],
    ["enter", "graph", None],
    ["leave", "graph", None],
    ["lowering", "aten.sum", ""],
]
GOOD = Variant(companions=("good",))


class Scripted:
    """Stands in for the executor. `behaviour` takes a run's prelude, with "good" added at the good end."""

    def __init__(self, behaviour):
        self.behaviour = behaviour
        self.provider = SimpleNamespace(provide=self.provide)

    def provide(self, variant, target):
        return Environment(python=Path("/bin/true"), companions=variant.companions)

    def run(self, test, environment, target, *, prelude, **_):
        prelude.trace = "\n".join(map(json.dumps, EVENTS)).encode()
        return self.behaviour(" ".join([prelude.code, *environment.companions]))

    def describe(self, environment):
        return {}

    def can_run(self, environment, target):
        return True


def explained(behaviour, good=None):
    test = ScriptTest(path=Path("s.py"), source="import time")  # So that its runs are made in order.
    return explain(Scripted(behaviour), test, Variant(), "inductor", good, folder=Path())


@pytest.mark.parametrize(
    ("passing", "layer"),
    [
        ([], "eager"),
        (["'disable'"], "dynamo"),
        (["'disable'", "'eager'"], "aot-autograd"),
        (["'disable'", "'eager'", "'aot_eager'"], "aot-autograd"),
        (["'disable'", "'backend'"], "inductor"),
    ],
)
def test_the_layer_is_the_first_back_end_that_fails(passing, layer):
    found = explained(lambda code: PASS if any(each in code for each in passing) else FAIL)
    assert (found.verdict, found.layer, found.switches) == ("no-switch", layer, ())


def test_back_ends_that_fail_in_another_way_give_no_layer():
    assert explained(lambda code: OTHER if "torch.compile" in code else FAIL).layer == "unknown"


@pytest.mark.parametrize("lucky", range(4))
def test_one_lucky_pass_gives_neither_a_layer_nor_a_switch(lucky):
    runs = itertools.count()
    found = explained(lambda _: PASS if next(runs) == lucky else FAIL)
    assert (found.verdict, found.layer) == ("flaky", "unknown")
    assert found.failure == FAIL.detail


def test_a_failure_that_the_recording_hides_is_no_flake():
    found = explained(lambda code: PASS if "record=True" in code else FAIL)
    assert (found.verdict, found.notes) == ("no-switch", ("unwatched",))


def test_a_script_that_only_prints_is_judged_by_the_good_ends_output():
    def behaviour(code):
        is_right = any(each in code for each in ("good", "torch.compile", "aten.sum"))
        return PASS if is_right else Run(outcome="pass", printed="sum nan")

    assert explained(behaviour).verdict == "passes"
    found = explained(behaviour, GOOD)
    assert ([each.name for each in found.switches], found.failure) == (["aten.sum"], "- sum 5.0\n+ sum nan")
