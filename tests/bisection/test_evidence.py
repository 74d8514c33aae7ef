"""What the table of runs decides about the next probes."""

import pytest

from oddlane.jobs.bisect.evidence import Evidence, Line, RunsNeededError
from oddlane.jobs.bisect.request import End, Request
from oddlane.jobs.bisect.spaces.patches import likeliest
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.model import CommandTest, Probe, ProbeResult, Run, Variant, Wheel
from oddlane.jobs.projects import TRITON


@pytest.mark.parametrize(
    ("failures", "options", "quick"),
    [
        ([], {}, False),
        (["assertion"], {}, True),
        (["crash"], {}, False),
        (["assertion", "crash"], {}, False),
        (["assertion"], {"find_all": True}, False),
        (["exception"], {"by": "time"}, False),
    ],
)
def test_teardown_is_skipped_only_where_every_failure_is_an_exception(failures, options, quick):
    good, bad = (End(level="release", revision=version) for version in ("1.0", "2.0"))
    request = Request(project=TRITON, test=CommandTest(argv=("true",)), good=good, bad=bad, **options)
    ends = [Variant(sources=(Wheel(project=TRITON, version=end.revision),)) for end in (good, bad)]
    runs = tuple(Run(outcome="fail", failure=failure, signature=failure) for failure in failures)
    table = [(Probe(variant=ends[1], test=request.test, target=None), ProbeResult(runs=runs))] if runs else []

    with pytest.raises(RunsNeededError) as needed:
        Evidence(request, table, lambda _: True).search(Line.of(ends), None)

    assert {probe.quick_exit for probe in needed.value.probes} == {quick}


def test_a_patch_that_holds_a_rare_word_of_the_failure_is_tried_first(history):
    start = history.commit("Start", {"python/triton/a.py": ""})
    history.commit("One", {"python/triton/a.py": "load = 1\n"})
    raises = history.commit("Two", {"python/triton/b.py": "load = 2\nraise ValueError('too wide')\n"})
    end = history.commit("Three", {"python/triton/c.py": "load = 3\n"})

    ranked = likeliest(Repository(history.path), TRITON, start, end, ["load", "ValueError: too wide"])

    assert (ranked[0].end, len(ranked)) == (raises, 3)
