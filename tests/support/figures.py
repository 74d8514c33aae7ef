"""A search by a figure over made-up releases, on a simulated machine."""

from pathlib import Path

from packaging.version import Version

from oddlane.jobs.bisect.driver import Wanted, step
from oddlane.jobs.bisect.lookups import Lookups
from oddlane.jobs.bisect.request import Budget, End, Request
from oddlane.jobs.history.index import Index
from oddlane.jobs.model import ProbeResult, Run, ScriptTest
from oddlane.jobs.projects import Project


class Releases(Index):
    """Stands in for the index and the machine. Release `1.N` prints `figure(N, runs so far)`."""

    def __init__(self, size, figure, unit="ms", by="metric:cost"):
        super().__init__(Path("unused"))
        self.size, self.figure, self.unit, self.runs = size, figure, unit, 0
        self.by = by

    def versions(self, package, url, *, refresh=False):
        return [Version(f"1.{number}") for number in range(self.size)]

    def is_ready(self, variant):
        return False

    def bisect(self, *, swapped=False, runs=Budget().runs):  # noqa: B008 (it is frozen)
        ends = [End(level="release", revision=f"1.{number}") for number in (0, self.size - 1)]
        request = Request(
            project=Project(name="oddtoy", package="oddtoy", index="http://127.0.0.1:9"),
            test=ScriptTest(path=Path("bench.py")),
            good=ends[swapped],
            bad=ends[not swapped],
            by=self.by,
            stop_at="release",
            budget=Budget(runs=runs),
        )
        table, lookups = [], Lookups(self, self)
        while isinstance(wanted := step(request, table, lookups), Wanted):
            table += [(probe, self._observe(probe)) for probe in wanted.probes]
        return wanted

    def _observe(self, probe):
        number, runs = Version(probe.variant.sources[0].revision).minor, []
        for _ in range(probe.runs):
            value = self.figure(number, self.runs)
            figures = {} if self.by.startswith("metric:") else {self.by: value}
            runs.append(Run(outcome="pass", printed=f"cost: {value} {self.unit}\n", figures=figures))
            self.runs += 1
        return ProbeResult(runs=tuple(runs), ran=len(runs))


def blamed(result):
    """The numbers of the releases that it names."""
    return [Version(change.after.revision).minor for change in result.changes if not change.candidates]
