"""The search for switches, on simulated runs."""

import math
import random
from collections import Counter

import pytest

from oddlane.jobs.explain.roles import ranked
from oddlane.jobs.explain.runs import Attempt, Failure
from oddlane.jobs.explain.search import Found, Search
from oddlane.jobs.explain.switches import Candidate
from oddlane.jobs.explain.trace import Trace
from oddlane.jobs.model import Run

PASS = Run(outcome="pass")
FAIL = Run(outcome="fail", failure="assertion", signature="wrong sum")
BROKEN = Run(outcome="fail", failure="exception", signature="no lowering")
COMPILED = Trace(finished=Counter(graph=1))


def switch(name, **fields):
    return Candidate("pass", name, "inductor", "torch", ("import torch",), (f"off({name!r})",), **fields)


def search(behaviour, groups, deadline=math.inf):
    """`behaviour` takes the names that are off, and gives a run or a whole attempt."""
    asked = []

    def run_all(trials):
        asked.extend(trials)
        seen = [
            behaviour(set() if each.only_imports else {one.name for one in each.group}) for each in trials
        ]
        return [each if isinstance(each, Attempt) else Attempt(each, COMPILED) for each in seen]

    searching = Search(Failure(Attempt(FAIL, COMPILED)), run_all, deadline, batch=4)
    confirmed = searching.confirm(searching.find([tuple(map(switch, group)) for group in groups]))
    return None if confirmed is None else [[one.name for one in each.group] for each in confirmed], asked


def test_one_switch_among_many_is_found_in_few_runs():
    found, asked = search(lambda off: PASS if "37" in off else FAIL, [[*map(str, range(64))]])
    assert found == [["37"]]
    assert sum(each.record for each in asked) == 13


def test_a_switch_that_breaks_compilation_hides_no_other():
    found, _ = search(lambda off: BROKEN if "a" in off else PASS if "b" in off else FAIL, ["abcd"])
    assert found == [["b"]]


def test_two_faults_need_both_switches_and_no_more():
    found, _ = search(lambda off: PASS if {"b", "g"} <= off else FAIL, ["abcdefgh"])
    assert found == [["b", "g"]]


@pytest.mark.parametrize("trace", [Trace(), Trace(finished=Counter(graph=1), errors=1)])
def test_a_pass_does_not_count_if_nothing_compiled_or_an_error_was_caught(trace):
    found, _ = search(lambda off: Attempt(PASS, trace) if off else FAIL, ["a"])
    assert found == []


def test_a_case_does_not_pass_by_leaving_a_subtest_untried():
    found, _ = search(lambda off: Run(outcome="pass", untried=("c++",)) if off else FAIL, ["a"])
    assert found == []


def test_a_test_that_has_begun_to_pass_by_itself_gives_no_switch():
    assert search(lambda off: PASS, ["a"])[0] is None


def test_nothing_is_tried_after_the_deadline():
    assert search(lambda off: PASS, ["a"], deadline=0) == ([], [])


@pytest.mark.parametrize("candidates", ["a", "abcd", "abcdefghijklmnop"])
def test_a_flaky_test_all_but_never_gives_a_switch(candidates):
    dice, wrong, trials = random.Random(1), 0, 0
    for rate in (0.3, 0.5, 0.7, 0.9):
        for _ in range(500):
            trials += 1

            def flip(_, rate=rate):
                return FAIL if dice.random() < rate else PASS

            if flip(None) == flip(None) == FAIL:  # The two runs with which `explain` starts.
                wrong += bool(search(flip, candidates)[0])
    assert wrong / trials <= 0.002


def at_work(*passes, **fields):
    return Trace(
        used=Trace().used | {"triton-pass": dict.fromkeys(f"passes.add_{name}" for name in passes)}, **fields
    )


def roles(failing, *found):
    found = [Found((candidate,), Attempt(PASS, trace)) for candidate, trace in found]
    order = [each.group[0] for each in found]
    return [(each.group[0].name, role) for each, role in ranked(found, order, failing).items()]


def test_a_pass_without_which_another_has_nothing_to_do_only_exposes():
    assert roles(
        at_work("coalesce", "schedule", "pipeline"),
        (switch("coalesce", prepares=True), at_work("schedule", "pipeline")),
        (switch("schedule"), at_work("coalesce")),
        (switch("pipeline"), at_work("coalesce", "schedule")),
    ) == [("pipeline", "lead"), ("coalesce", "may-only-expose"), ("schedule", "may-only-expose")]


def test_a_pass_before_the_one_that_crashes_only_exposes():
    failing = at_work("combine", stopped=("ttgir", "mlir:passes.add_prefetch"))
    assert roles(failing, (switch("combine"), at_work()), (switch("prefetch"), at_work("combine"))) == [
        ("prefetch", "stops-here"),
        ("combine", "may-only-expose"),
    ]
