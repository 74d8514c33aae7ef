"""A crash, a hang or a slip of the fuzzer's own costs one program."""

import os
import signal
import time

import pytest

from oddlane.repro.fuzz import judge
from oddlane.repro.fuzz.child import Child
from oddlane.repro.fuzz.fuzzer import Fuzzer, scheduled


class Actions(Fuzzer):
    """A program is the name of what it does to its process."""

    def batches(self, programs):
        return [list(range(len(programs)))]

    def run(self, programs):
        if "abort" in programs:
            os.write(2, b"llc: Ops.cpp:31: Assertion `rank(shape) > 0' failed.\n")
            signal.signal(signal.SIGABRT, signal.SIG_DFL)
            os.abort()
        if "hang" in programs:
            time.sleep(600)
        if "slip" in programs:
            raise KeyError("slip")
        return ["passed"] * len(programs)


@pytest.fixture
def judged(tmp_path, monkeypatch):
    monkeypatch.setattr(judge, "COMPILE_SECONDS", 1)
    monkeypatch.setattr(judge, "SECONDS_PER_PROGRAM", 0)
    made = judge.Judge(Actions(), Child(Actions(), tmp_path / "child"))
    yield made
    made.child.stop()


def test_a_crash_is_put_down_to_its_program_and_named_by_its_last_words(judged):
    first, crashed, *rest = judged.outcomes(["fine", "abort", "fine", "fine"])
    assert [first, *rest] == ["passed"] * 3
    assert (crashed.signature, crashed.names_cause) == ("Assertion rank shape failed", True)


def test_a_hang_is_put_down_to_its_program(judged):
    hung, fine = judged.outcomes(["hang", "fine"])
    assert (hung.kind, fine) == ("hang", "passed")


def test_an_error_in_the_fuzzer_is_no_finding_and_is_not_hidden(judged):
    assert judged.outcomes(["slip", "fine"]) == ["discarded", "passed"]
    assert "KeyError: 'slip'" in judged.child.errors[0]


def test_each_round_has_every_operation_once():
    for round_ in range(2):
        drawn = [scheduled("abcdefg", 5, 7 * round_ + place) for place in range(7)]
        assert sorted(drawn) == list("abcdefg")
