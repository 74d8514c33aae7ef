"""Searches one line of revisions with the runs on record, and stops the ladder when it needs more."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal, NoReturn

from jobs.bisection.records import Order, Record
from jobs.bisection.request import Request
from jobs.bisection.result import Change, Note, Sample, Step
from jobs.bisection.sources import Sources
from jobs.bisection.trials import RISE, Yardstick, as_trial
from jobs.data import digest
from jobs.environments.recipe import Build, Recipe
from jobs.execution.observation import Observation
from jobs.lab import Probe
from jobs.search import Allowance, Ask, Conclusion, Flip, decide


class ProbesNeededError(Exception):
    def __init__(self, orders: Sequence[Order], size: int) -> None:
        self.orders = tuple(orders)
        self.size = size


@dataclass(frozen=True)
class Hunt:
    """The change that a rung above has seen, and that those below must show again."""

    signature: str
    direction: Literal["regressed", "fixed"]
    steady: bool

    def reversed(self) -> "Hunt":
        return Hunt(self.signature, "fixed" if self.direction == "regressed" else "regressed", self.steady)


@dataclass(frozen=True)
class Line:
    revisions: Sequence[str]
    recipes: Callable[[str], Sequence[Recipe]]
    """The ways to run a revision. The first that gives an answer is the one that counts."""
    ready: Collection[int] = ()
    """Positions that cost no build and no download."""

    @classmethod
    def pair(cls, before: Recipe, after: Recipe) -> "Line":
        recipes = {recipe.digest(): recipe for recipe in (before, after)}
        return cls([before.digest(), after.digest()], lambda key: [recipes[key]])

    @property
    def stage(self) -> str:
        ends = [recipe.digest() for end in (0, -1) for recipe in self.recipes(self.revisions[end])]
        return digest(str(len(self.revisions)), *ends)


@dataclass(frozen=True)
class Searched:
    line: Line
    conclusion: Conclusion
    samples: dict[int, Sample]
    flips: tuple[Flip, ...]
    """Those that go the way that was hunted."""

    def hunt(self, flip: Flip) -> Hunt:
        return Hunt(flip.signature, flip.direction, self.conclusion.steady)

    @property
    def confirmed(self) -> bool:
        """Its first flip lies between two neighbours, with nothing left in doubt."""
        return bool(self.flips) and not self.flips[0].reason

    @property
    def ends(self) -> tuple[Sample, ...]:
        return tuple(self.samples[end] for end in (0, len(self.line.revisions) - 1) if end in self.samples)


class Inquiry:
    def __init__(self, request: Request, records: Sequence[Record], sources: Sources, width: int) -> None:
        self.request = request
        self.sources = sources
        self._width = width
        self._records = records
        self._stages: dict[str, dict[int, list[Record]]] = defaultdict(lambda: defaultdict(list))
        for record in records:
            self._stages[record.order.stage][record.order.position].append(record)
        self._yardstick = Yardstick()

    @property
    def allowance(self) -> Allowance:
        budget, results = self.request.budget, [record.result for record in self._records]
        runs = budget.runs - sum(len(result.observations) for result in results)
        late = budget.seconds is not None and sum(result.seconds for result in results) >= budget.seconds
        builds = budget.builds - sum(result.built for result in results)
        return Allowance(builds=max(0, builds), runs=0 if late else max(0, runs))

    def search(self, line: Line, hunt: Hunt | None, *, find_all: bool = False) -> Searched:
        """With no hunt, the ends say what to hunt."""
        stage, last = line.stage, len(line.revisions) - 1
        recorded = self._stages[stage]
        if hunt is None:
            self._yardstick = Yardstick.of(*(_observations(recorded.get(end, ())) for end in (0, last)))
        counted = self._counted(line, stage, hunt)
        allowance = self.allowance
        if not isinstance(line.recipes(line.revisions[0])[0].sources[0], Build):
            allowance = Allowance(builds=last + 1, runs=allowance.runs)

        def think() -> Ask | Conclusion:
            trials = {position: [*map(as_trial, self._seen(rows))] for position, rows in counted.items()}
            hunted = {"signature": hunt.signature, "steady": hunt.steady} if hunt else {}
            options = {"ready": line.ready, "width": self._width, "find_all": find_all, **hunted}
            return decide(last + 1, trials, allowance=allowance, **options)  # type: ignore[arg-type]

        state = (
            stage,
            hunt,
            find_all,
            sum(map(len, recorded.values())),
            allowance.runs > 0,
            allowance.builds > 0,
        )
        step = self.sources.once(state, think)
        if isinstance(step, Ask):
            asked = [(at, self._likeliest_recipe(line, at, counted, hunt), runs) for at, runs in step.probes]
            self._stop(stage, asked, last + 1)
        signatures = {step.signature, *(flip.signature for flip in step.flips)}
        samples = {position: self._sample(rows, signatures) for position, rows in counted.items()}
        flips = tuple(flip for flip in step.flips if hunt is None or flip.direction == hunt.direction)
        return Searched(line, step, samples, flips)

    def glance(self, recipes: Sequence[Recipe], runs: int, hunt: Hunt | None = None) -> Sample | None:
        """Some runs of the first recipe, which prove nothing. Idle runners take the next meanwhile."""
        stages = [digest("glance", recipe.digest()) for recipe in recipes[: self._width]]
        if rows := self._stages[stages[0]].get(0):
            return self._sample(rows, {hunt.signature} if hunt else set())
        if self.allowance.runs < runs:
            return None
        pairs = zip(stages, recipes, strict=False)
        raise ProbesNeededError(
            [self._order(s, 0, recipe, runs) for s, recipe in pairs if not self._stages[s]], 1
        )

    def change(self, searched: Searched, flip: Flip, step: Step, candidates: Sequence[str]) -> Change:
        drifted = self.request.habit or flip.signature == RISE
        return Change(
            direction="drifted" if drifted else flip.direction,
            target=self.request.target,
            confidence=flip.confidence,
            path=(step,),
            before=searched.samples[flip.before],
            after=searched.samples[flip.after],
            candidates=tuple(candidates) if flip.reason else (),
            notes=(Note(kind=flip.reason, detail=_obstacle(searched, flip)),) if flip.reason else (),
        )

    def _counted(self, line: Line, stage: str, hunt: Hunt | None) -> dict[int, list[Record]]:
        """Each position's records for its newest recipe, once no further recipe is worth a try."""
        counted, retries = {}, []
        for position, rows in self._stages[stage].items():
            recipe = rows[-1].order.probe.recipe
            counted[position] = [row for row in rows if row.order.probe.recipe == recipe]
            if not any(_answers(seen, hunt) for seen in self._seen(counted[position])):
                tried = [row.order.probe.recipe for row in rows]
                untried = [each for each in line.recipes(line.revisions[position]) if each not in tried]
                retries += [(position, each, rows[0].order.probe.runs) for each in untried[:1]]
        if retries and self.allowance.runs:
            self._stop(stage, retries, len(line.revisions))
        return counted

    def _likeliest_recipe(
        self, line: Line, position: int, counted: dict[int, list[Record]], hunt: Hunt | None
    ) -> Recipe:
        """The one that it was run with, else the kind that served its nearest neighbour."""
        if position in counted:
            return counted[position][0].order.probe.recipe
        recipes = line.recipes(line.revisions[position])
        served = [
            at for at, rows in counted.items() if any(_answers(seen, hunt) for seen in self._seen(rows))
        ]
        if len(recipes) == 1 or not served:
            return recipes[0]
        nearest = min(served, key=lambda at: (abs(at - position), at))
        wheel = getattr(counted[nearest][0].order.probe.recipe.sources[0], "wheel", None)
        return next(
            (each for each in recipes if getattr(each.sources[0], "wheel", None) == wheel), recipes[0]
        )

    def _seen(self, rows: Sequence[Record]) -> list[Observation]:
        return [self._yardstick.judge(seen) for seen in _observations(rows)]

    def _sample(self, rows: Sequence[Record], signatures: Collection[str | None]) -> Sample:
        seen, result, recipe = self._seen(rows), rows[-1].result, rows[-1].order.probe.recipe
        failures = [each for each in seen if each.outcome == "fail" and each.signature in signatures]
        passes = [each for each in seen if each.outcome == "pass"]
        return Sample(
            revision=recipe.sources[0].revision,
            recipe=recipe,
            runs=len(seen),
            passes=len(passes),
            failures=len(failures),
            example=(failures or passes or seen)[0],
            varies=len({each.detail for each in failures}) > 1,
            environment=result.environment,
            companions=result.companions,
            pinned=result.versions,
            source=result.source,
        )

    def _stop(self, stage: str, asked: Sequence[tuple[int, Recipe, int]], size: int) -> NoReturn:
        raise ProbesNeededError([self._order(stage, *each) for each in asked], size)

    def _order(self, stage: str, position: int, recipe: Recipe, runs: int) -> Order:
        request = self.request
        probe = Probe(
            recipe=recipe,
            subject=request.subject,
            target=request.target,
            runs=runs,
            in_checkout=request.in_checkout,
            versions_of=tuple(project.package for project in request.pinned.values() if project.package),
        )
        return Order(stage=stage, position=position, probe=probe)


def _observations(rows: Sequence[Record]) -> list[Observation]:
    return [seen for row in rows for seen in row.result.observations]


def _answers(seen: Observation, hunt: Hunt | None) -> bool:
    if seen.outcome != "fail":
        return seen.outcome == "pass"
    return seen.signature == hunt.signature if hunt else as_trial(seen).own_assertion


def _obstacle(searched: Searched, flip: Flip) -> str:
    """What one of the revisions in the way had to say."""
    inside = [sample for position, sample in searched.samples.items() if flip.before < position < flip.after]
    return next((each.example.detail for each in inside if not each.passes and not each.failures), "")
