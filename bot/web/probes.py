"""A bisection's probes, laid out along the lines of revisions that it searched."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from oddlane.jobs.bisect.oracle import NEW_OUTPUT, Oracle
from oddlane.jobs.bisect.result import Change, Sample
from oddlane.jobs.model import Probe, ProbeResult, Run, Variant, Wheel
from oddlane.jobs.queue.tasks import Task

Light = Literal["pass", "fail", "mixed", "unknown", "pending"]
Role = Literal["culprit", "fix"]
Visits = list[tuple[int, Task]]
"""The probes of one revision, each with its number in the search."""


@dataclass(frozen=True)
class Point:
    position: int
    variant: Variant
    """The last that it was tried with."""
    numbers: list[int]
    sample: Sample | None
    """None until a probe has answered."""
    logs: list[Run]
    """One run for each way in which it ended."""
    role: Role | None

    @property
    def light(self) -> Light:
        if self.sample is None:
            return "pending"
        if self.sample.failures:
            return "mixed" if self.sample.passes else "fail"
        return "pass" if self.sample.passes else "unknown"


@dataclass(frozen=True)
class Stage:
    points: list[Point]
    """Oldest first."""

    @property
    def size(self) -> int:
        """A search tries the newest end first."""
        return self.points[-1].position + 1

    @property
    def noun(self) -> str:
        source = self.points[-1].variant.sources[0]
        return ("nightly wheel" if source.nightly else "release") if isinstance(source, Wheel) else "commit"


def stages_of(tasks: Sequence[Task], changes: Sequence[Change]) -> list[Stage]:
    lines: dict[object, dict[int, Visits]] = defaultdict(lambda: defaultdict(list))
    for number, task in enumerate(tasks, 1):
        assert isinstance(task.payload, Probe)
        probe = task.payload
        source = probe.variant.sources[0]
        place = None if source.kind == "patch" else probe.place  # Patches are in no order of history.
        position, size = place or (0, 1)
        line = (source.project.name, size, getattr(source, "how", None)) if place else probe.variant
        lines[line][position].append((number, task))
    if not lines:
        return []
    # As in the search, the first two ends say what counts: a figure that rose may be the failure.
    top = next(iter(lines.values()))
    older, newer = (_runs(task for _, task in top.get(end, ())) for end in (0, max(top)))
    by_output = any(change.failing.example.signature == NEW_OUTPUT for change in changes)
    oracle = Oracle.of_ends(older, newer, by="output" if by_output else "status")
    roles: dict[str, Role] = {
        change.culprit.commit: "fix" if change.direction == "fixed" else "culprit"
        for change in changes
        if change.culprit
    }
    return [
        Stage([_point(position, line[position], oracle, roles) for position in sorted(line)])
        for line in lines.values()
    ]


def _point(position: int, visits: Visits, oracle: Oracle, roles: dict[str, Role]) -> Point:
    variant = _variant(visits[-1][1])
    revision = variant.sources[0].revision
    seen = [*map(oracle.judge, _runs(task for _, task in visits if _variant(task) == variant))]
    sample = None
    if seen:
        passes, failures = (sum(each.outcome == outcome for each in seen) for outcome in ("pass", "fail"))
        sample = Sample(
            revision=revision,
            variant=variant,
            runs=len(seen),
            passes=passes,
            failures=failures,
            example=seen[0],
        )
    earlier = _runs(task for _, task in visits if _variant(task) != variant)
    logs = {(each.outcome, each.detail): each for each in (*earlier, *seen) if each.detail or each.output}
    numbers = [number for number, _ in visits]
    return Point(position, variant, numbers, sample, list(logs.values()), roles.get(revision))


def _variant(task: Task) -> Variant:
    assert isinstance(task.payload, Probe)
    return task.payload.variant


def _runs(tasks: Iterable[Task]) -> list[Run]:
    return [seen for task in tasks if isinstance(task.result, ProbeResult) for seen in task.result.runs]
