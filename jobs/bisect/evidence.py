"""A job's table of runs. A query that needs more runs raises RunsNeededError, with the probes to make."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, count
from typing import NoReturn

from oddlane.jobs.bisect.oracle import Oracle, Side, values_of
from oddlane.jobs.bisect.request import Request
from oddlane.jobs.bisect.result import Note, Sample
from oddlane.jobs.data import digest
from oddlane.jobs.model import Build, Probe, ProbeResult, Run, Variant
from oddlane.jobs.search import Ask, BudgetLeft, Checking, Conclusion, CountedRun, Flip, decide
from oddlane.jobs.search.placement import MOST_SKIPS

Probed = tuple[Probe, ProbeResult]
RAISED = {"assertion", "exception", "import"}


class RunsNeededError(Exception):
    def __init__(self, probes: Sequence[Probe]) -> None:
        self.probes = tuple(probes)


@dataclass(frozen=True)
class Line:
    """Revisions in order, oldest first."""

    revisions: Sequence[str]
    variants: Callable[[int], Sequence[Variant]]
    """The ways to run a position. The first that gives a result counts."""
    ready: Collection[int] = ()
    """Positions that cost no build and no download."""
    wheels: Mapping[str, str] = field(default_factory=dict)
    """Maps a wheel's version to the revision that its runs may count for."""
    builds_kept: int | None = None
    """How many builds of the budget to leave for `verify`. None where nothing is built."""
    most_skips: int = MOST_SKIPS
    """How many revisions that can't tell to step around before giving a range."""
    weights: Sequence[float] = ()
    """A guess at how likely each revision is to be the culprit."""

    @classmethod
    def of(cls, variants: Sequence[Variant], ready: Collection[int] = ()) -> "Line":
        return cls([each.sources[0].revision for each in variants], lambda at: [variants[at]], ready)


@dataclass(frozen=True)
class Searched:
    line: Line
    conclusion: Conclusion
    oracle: Oracle
    samples: dict[int, Sample]
    flips: tuple[Flip, ...]
    """Those that go the oracle's way, if there was one."""

    def oracle_for(self, flip: Flip) -> Oracle:
        found = {"signature": flip.signature, "deterministic": self.conclusion.deterministic}
        return replace(self.oracle, direction=flip.direction, **found)  # type: ignore[arg-type]

    @property
    def ends(self) -> tuple[Sample, ...]:
        return tuple(self.samples[end] for end in (0, len(self.line.revisions) - 1) if end in self.samples)


class Evidence:
    def __init__(
        self, request: Request, table: Sequence[Probed], is_ready: Callable[[Variant], bool], width: int = 1
    ) -> None:
        self._request = request
        self._is_ready = is_ready
        self._width = width
        self._rows: dict[Variant, list[Probed]] = defaultdict(list)
        self._paired = [row for row in table if row[0].pair]
        for row in table:
            if not row[0].pair:
                self._rows[row[0].variant].append(row)
        self._rows = dict(self._rows)
        self._order = {variant: number for number, variant in enumerate(self._rows)}
        self._checkings: dict[tuple[str, object, bool], Checking] = {}
        budget, results = request.budget, [result for _, result in table]
        failures = {run.failure for result in results for run in result.runs if run.outcome == "fail"}
        # A crash in Python's teardown can't matter once the one failure to be found is an exception.
        is_one_failure = not request.find_all and request.by in (None, "status")
        self._quick_exit = is_one_failure and bool(failures) and failures <= RAISED
        self._late = budget.seconds is not None and sum(each.seconds for each in results) >= budget.seconds
        runs = 0 if self._late else budget.runs - sum(len(each.runs) for each in results)
        builds = budget.builds - sum(each.built for each in results)
        self._left = BudgetLeft(builds=max(0, builds), runs=max(0, runs))
        self.doubt = 0.0
        """The largest chance that one of the results of `sides` is wrong."""

    @property
    def tested(self) -> Collection[Variant]:
        return self._rows.keys()

    @property
    def has_runs_left(self) -> bool:
        return self._left.runs > 0

    @property
    def spent(self) -> Note:
        """A note that names the budget that ran out."""
        return Note(kind="budget", detail="time" if self._late else "builds" if self._left.runs else "runs")

    def cannot_run(self, variant: Variant) -> bool:
        return variant in self._rows and all(run.outcome == "unsupported" for run in self._runs(variant))

    def search(self, line: Line, oracle: Oracle | None, *, find_all: bool = False) -> Searched:
        """Finds where a line flips. With no oracle, its ends decide which failure counts."""
        last = len(line.revisions) - 1
        chosen = self._chosen(line, oracle or Oracle())
        if oracle is None:
            oracle = self._oracle_of_ends(line, chosen)
        kept = line.builds_kept if {0, last} <= chosen.keys() else 0
        builds = last + 1 if line.builds_kept is None else max(0, self._left.builds - (kept or 0))
        step = decide(
            last + 1,
            {position: [*map(oracle.count, self._runs(variant))] for position, variant in chosen.items()},
            budget=BudgetLeft(builds, self._left.runs),
            ready=line.ready,
            width=self._width,
            find_all=find_all,
            signature=oracle.signature,
            deterministic=oracle.deterministic,
            most_skips=line.most_skips,
            weights=line.weights,
        )
        if isinstance(step, Ask):
            self._stop(line, [(at, _likeliest(line, at, chosen), runs) for at, runs in step.probes])
        signatures = {step.signature, *(flip.signature for flip in step.flips)}
        samples = {
            position: self.sample(variant, oracle, signatures, line.revisions[position])
            for position, variant in chosen.items()
        }
        flips = tuple(
            flip for flip in step.flips if not oracle.signature or flip.direction == oracle.direction
        )
        return Searched(line, step, oracle, samples, flips)

    def sides(self, variants: Sequence[Variant], oracle: Oracle, *, ask: bool = True) -> tuple[Side, ...]:
        """Which end each variant behaves like, with `skip` for one that can't tell or is over the budget.

        A flaky test is judged on runs made for this purpose: those that chose a suspect are biased.
        """
        fresh = ask and not oracle.deterministic
        checking = self._checking(oracle, fresh)
        wanted = {self._number(variant, fresh): variant for variant in variants}
        ready = [number for number, variant in wanted.items() if self._needs_no_build(variant)]
        if ask and (step := checking.next_runs([*wanted], self._left, ready)):
            raise RunsNeededError([self._probe(wanted[at], runs, fresh=fresh) for at, runs in step.probes])
        sides: dict[Variant, Side] = {}
        for number in filter(checking.is_settled, wanted):
            self.doubt = max(self.doubt, checking.belief.doubt(number))
            sides[wanted[number]] = oracle.side(failing=checking.belief.failing(number))
        return tuple(sides.get(variant, "skip") for variant in variants)

    def glance(
        self, variants: Sequence[Variant], oracle: Oracle, failure_rate: float, at: int = 0
    ) -> Side | None:
        """Classifies one of the variants by a few runs, as a hint only. None if the budget is spent."""
        runs = 1 if failure_rate == 1 else math.ceil(math.log(0.01) / math.log(1 - failure_rate))
        if variants[at] in self._rows:
            seen = {oracle.classify(run) for run in self._runs(variants[at])}
            failing, passing = oracle.side(failing=True), oracle.side(failing=False)
            return failing if failing in seen else passing if passing in seen else "skip"
        if self._left.runs < runs:
            return None
        raise RunsNeededError(
            [
                self._probe(variant, runs, place=(position, len(variants)) if variants[1:] else None)
                for position, variant in enumerate(variants[at : at + self._width], at)
                if variant not in self._rows
            ]
        )

    def in_turns(self, one: Variant, other: Variant, pairs: int) -> list[tuple[Run, Run]] | None:
        """New runs of two variants, in pairs made back to back. None if the budget doesn't cover them."""
        name = digest(one.digest(), other.digest())
        rows = [row for row in self._paired if row[0].pair == name]
        # Thue-Morse order: each goes first equally often, with no period that machine noise could match.
        order = [
            each for at in range(pairs) for each in ((other, one) if at.bit_count() % 2 else (one, other))
        ]
        if left := order[len(rows) :]:
            if self._left.runs < len(left):
                return None
            raise RunsNeededError([self._probe(each, 1).model_copy(update={"pair": name}) for each in left])
        runs = ([result.runs[0] for probe, result in rows if probe.variant == each] for each in (one, other))
        return [*zip(*runs, strict=False)]

    def obstacle(self, variants: Sequence[Variant], oracle: Oracle) -> Note:
        """Why `sides` could not judge some variants."""
        for runs in (self._runs(variant) for variant in variants if variant in self._rows):
            if all(oracle.classify(run) == "skip" for run in runs):
                kind = "another-failure" if runs[0].outcome == "fail" else "untestable"
                return Note(kind=kind, detail=oracle.judge(runs[0]).detail)
        return self.spent

    def sample(
        self, variant: Variant, oracle: Oracle, signatures: Collection[str | None] = (), revision: str = ""
    ) -> Sample:
        runs, result = [*map(oracle.judge, self._runs(variant))], self._rows[variant][-1][1]
        failures = [run for run in runs if run.outcome == "fail"]
        failures = [run for run in failures if run.signature in (oracle.signature, *signatures)]
        passes = [run for run in runs if run.outcome == "pass"]
        return Sample(
            revision=revision or variant.sources[0].revision,
            variant=variant,
            runs=len(runs),
            passes=len(passes),
            failures=len(failures),
            example=(failures or passes or runs)[0],
            varies=len({*map(values_of, failures)}) > 1,
            environment=result.environment,
            companions=result.companions,
            pinned=result.versions,
        )

    def _oracle_of_ends(self, line: Line, chosen: Mapping[int, Variant]) -> Oracle:
        ends = 0, len(line.revisions) - 1
        older, newer = (self._runs(chosen[end]) if end in chosen else [] for end in ends)
        oracle = Oracle.of_ends(
            older, newer, by=self._request.by, names=[line.revisions[end] for end in ends]
        )
        # Alternating, so that drift over time affects both ends alike.
        turns = [
            (len(runs) + more, end)
            for end, runs in zip(ends, (older, newer), strict=True)
            for more in range(oracle.runs_to_learn - len(runs))
        ]
        if asked := [(end, chosen[end], 1) for _, end in sorted(turns)][: self._left.runs]:
            self._stop(line, asked)
        return oracle

    def _checking(self, oracle: Oracle, fresh_apart: bool) -> Checking:
        assert oracle.signature is not None
        key = oracle.signature, oracle.output or oracle.threshold, fresh_apart
        if key not in self._checkings:
            trials: dict[int, list[CountedRun]] = defaultdict(list)
            for probe, result in (row for rows in self._rows.values() for row in rows):
                trials[self._number(probe.variant, fresh_apart and probe.fresh)] += map(
                    oracle.count, result.runs
                )
            self._checkings[key] = Checking(dict(trials), oracle.signature)
        return self._checkings[key]

    def _number(self, variant: Variant, fresh: bool) -> int:
        """Variants are numbered in the order in which they were first run, and their fresh runs apart."""
        return 2 * self._order.setdefault(variant, len(self._order)) + fresh

    def _runs(self, variant: Variant) -> list[Run]:
        return [run for _, result in self._rows[variant] for run in result.runs]

    def _needs_no_build(self, variant: Variant) -> bool:
        builds = any(isinstance(source, Build) for source in variant.sources)
        return not builds or variant in self._rows or self._is_ready(variant)

    def _chosen(self, line: Line, oracle: Oracle) -> dict[int, Variant]:
        """Picks the variant that counts at each probed position. If it can't tell, the next is tried."""
        chosen, retries = {}, []
        revisions = {variant.sources[0].revision for variant in self._rows}
        revisions |= {line.wheels[each] for each in revisions if each in line.wheels}
        for position in compress(count(), map(revisions.__contains__, line.revisions)):
            variants = line.variants(position)
            tried = sorted(filter(self._rows.__contains__, variants), key=self._order.__getitem__)
            answered = [v for v in tried if any(oracle.classify(run) != "skip" for run in self._runs(v))]
            if tried:
                chosen[position] = answered[0] if answered else tried[-1]
            if tried and not answered:
                runs = self._rows[tried[0]][0][0].runs
                retries += [(position, each, runs) for each in variants if each not in tried][:1]
        if retries and self._left.runs:
            self._stop(line, retries)
        return chosen

    def _stop(self, line: Line, asked: Sequence[tuple[int, Variant, int]]) -> NoReturn:
        size = len(line.revisions)
        raise RunsNeededError([self._probe(variant, runs, place=(at, size)) for at, variant, runs in asked])

    def _probe(
        self, variant: Variant, runs: int, *, fresh: bool = False, place: tuple[int, int] | None = None
    ) -> Probe:
        request = self._request
        return Probe(
            variant=variant,
            test=request.test,
            target=request.target,
            runs=runs,
            in_checkout=request.in_checkout,
            versions_of=tuple(project.package for project in request.pinned.values() if project.package),
            fresh=fresh,
            quick_exit=self._quick_exit,
            place=place,
        )


def _likeliest(line: Line, position: int, chosen: Mapping[int, Variant]) -> Variant:
    """The variant that a position was run with, else the one on the wheel of its nearest neighbour."""
    if position in chosen:
        return chosen[position]
    variants = line.variants(position)
    nearest = min(chosen, key=lambda other: abs(other - position), default=None)
    if nearest is None or position in (0, len(line.revisions) - 1):
        return variants[0]
    wheel = getattr(chosen[nearest].sources[0], "wheel", None)
    return next((each for each in variants if getattr(each.sources[0], "wheel", None) == wheel), variants[0])
