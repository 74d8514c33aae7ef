from oddlane.jobs.bisect.oracle import Oracle
from oddlane.jobs.check.as_test import observe
from oddlane.jobs.check.result import CheckResult, Finding, Unchecked
from oddlane.jobs.model import Run
from oddlane.repro.instrumentation.records import CAPTURING


def passing(**more):
    return Run(outcome="pass", **more)


def test_a_figure_that_rose_between_the_ends_is_the_failure():
    oracle = Oracle.of_ends(
        [passing(figures={"registers": 32, "spills": 4})], [passing(figures={"registers": 40, "spills": 0})]
    )

    risen = oracle.judge(passing(figures={"registers": 36, "spills": 0}))

    assert (risen.outcome, risen.detail) == ("fail", "registers: 36, up from 32")
    assert oracle.judge(passing(figures={"registers": 32, "spills": 9})).outcome == "pass"
    assert oracle.judge(passing()).outcome == "unsupported"


def test_skipping_the_trials_that_fail_is_no_pass():
    oracle = Oracle.of_ends([passing()], [Run(outcome="fail", failing=("dtype=float16",))])

    assert oracle.judge(passing(untried=("dtype=float16", "dtype=bfloat16"))).outcome == "unsupported"
    assert oracle.judge(passing(untried=("dtype=bfloat16",))).outcome == "pass"


def failing(*trials):
    return Run(outcome="fail", failure="assertion", signature="a line", failing=trials)


def test_a_failure_with_other_parameters_is_another_failure():
    oracle = Oracle.of_ends([passing()], [failing("float32")])

    assert oracle.judge(failing("float16", "float32")).signature == "a line"
    assert oracle.judge(failing("float16")).signature != "a line"


def test_what_fails_at_both_ends_does_not_hide_what_fails_at_one():
    oracle = Oracle.of_ends([failing("float16")] * 3, [failing("float16", "float32")] * 3)

    assert oracle.judge(failing("float16")).outcome == "pass"
    hunted = oracle.judge(failing("float16", "float32"))
    assert hunted.outcome == "fail" and "float32" in hunted.detail
    assert oracle.judge(failing("float16", "int8")).signature != hunted.signature


def checked(*places, unchecked=()):
    findings = [
        Finding(kind="undefined-lane", kernel=kernel, file=file, line=1, source="", grid=(1,), arguments={})
        for file, kernel in places
    ]
    listed = [Unchecked(kernel=kernel, reason=reason, launches=1) for kernel, reason in unchecked]
    return observe(CheckResult(launches=5, findings=tuple(findings), unchecked=tuple(listed)))


def test_a_check_that_could_not_judge_the_guilty_kernel_has_not_passed():
    oracle = Oracle.of_ends([checked()], [checked(("a.py", "total"))])
    left = [("total", "it follows a pointer"), ("another", "it follows a pointer"), ("total", CAPTURING)]
    outcomes = [oracle.judge(checked(unchecked=[each])).outcome for each in left]
    assert outcomes == ["unsupported", "pass", "pass"]
