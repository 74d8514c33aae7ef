"""One campaign as a queue worker runs it. Triton 3.3's interpreter sums a mask in one bit."""

from pathlib import Path

from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.fuzz.result import FuzzReport
from oddlane.jobs.fuzz.run import FuzzRequest, run_fuzz
from oddlane.jobs.model import Probe, ScriptTest, Variant, Wheel
from oddlane.jobs.projects import TRITON
from oddlane.jobs.sandbox.bubblewrap import Sandbox


def release(version):
    return Variant(sources=(Wheel(project=TRITON, version=version),))


def test_a_campaign_in_the_sandbox_gives_scripts_and_only_counts_what_is_known(warm_home):
    request = FuzzRequest(
        variant=release("3.3.1"), targets=("interpreter",), only=("cumsum",), seed=1, programs=16
    )
    with Executor(warm_home, Sandbox()) as executor:
        first = FuzzReport.model_validate_json(run_fuzz(executor, request).model_dump_json())
        known = tuple(finding.cause for finding in first.findings)
        again = run_fuzz(executor, request.model_copy(update={"known": known}))
        finding = next(each for each in first.findings if each.cause.signature == "wrong")
        script = ScriptTest(path=Path("finding.py"), source=finding.script)
        (fixed,) = executor.observe(Probe(variant=release("3.9.0"), test=script, target="interpreter")).runs

    assert (first.programs, first.unable, finding.known) == (16, {}, False)
    assert "cumsum" in finding.cause.id
    assert fixed.outcome == "pass"
    assert [(each.cause, each.known, each.script) for each in again.findings] == [
        (cause, True, "") for cause in known
    ]
