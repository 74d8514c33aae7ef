"""Classifies a run: does it behave like the older end, like the newer end, or like neither?"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from oddlane.jobs.bisect.figures import RUNS_AT_EACH_END, Figure, Threshold
from oddlane.jobs.bisect.output import RUNS_TO_LEARN_NOISE, OutputChange
from oddlane.jobs.model import Run
from oddlane.jobs.search import CountedRun

Side = Literal["old", "new", "skip"]
RISE = "a figure rose"
NEW_OUTPUT = "its output changed"
NEW_LEVEL = "its figure changed"
MORE_SUBTESTS = "more subtests fail"
# Paths, versions and addresses differ between two environments that fail alike.
INCIDENTAL = re.compile(r"/\S+/\S+|\d+\.\d+\.\d+\S*|0x[0-9a-f]+")


@dataclass(frozen=True)
class Oracle:
    signature: str | None = None
    """The failure that tells the ends apart. None until they are known to differ."""
    direction: Literal["regressed", "fixed"] = "regressed"
    deterministic: bool = False
    ceilings: Mapping[str, float] = field(default_factory=dict)
    """Where both ends pass: the figures that rose between them, each at its older value."""
    changed: frozenset[str] = frozenset()
    """The subtests that fail at one end only. A run that skips them all has not passed them."""
    known: frozenset[str] = frozenset()
    """The subtests that fail at both ends, where one end fails more of them."""
    output: OutputChange | None = None
    """Where both ends pass: what the newer one prints differently."""
    figure: Figure | None = None
    threshold: Threshold | None = None
    """Where both ends pass: the figure that was asked for, and its level if they differ in it."""
    runs_to_learn: int = 0
    """How many runs each end must have before a difference can be told from noise. 0 once they have."""

    @classmethod
    def of_ends(
        cls, older: Sequence[Run], newer: Sequence[Run], *, by: str | None = None, names: Sequence[str] = ()
    ) -> "Oracle":
        """`names` are the two revisions."""
        both = (*older, *newer)
        if older and newer and all(run.outcome == "pass" for run in both):
            if by == "output":
                return cls._by_output(older, newer, names)
            if by is not None and by != "status":
                return cls._by_figure(Figure.named(by, older, newer))
            before, after = older[0].figures, newer[0].figures
            return cls(ceilings={name: low for name, low in before.items() if after.get(name, low) > low})
        ends = [{frozenset(run.failing) for run in end} for end in (older, newer)]
        if all(len(end) == 1 for end in ends):
            fewer, more = sorted((end.pop() for end in ends), key=len)
            if fewer < more:
                return cls(changed=more - fewer, known=fewer)
        return cls(changed=frozenset(subtest for run in both for subtest in run.failing))

    @classmethod
    def _by_output(cls, older: Sequence[Run], newer: Sequence[Run], names: Sequence[str]) -> "Oracle":
        old, new = ([run.printed for run in end if run.printed is not None] for end in (older, newer))
        if len(old) < len(older) or len(new) < len(newer):
            return cls()
        output = OutputChange.between(old, new, names)
        if output and min(len(old), len(new)) < RUNS_TO_LEARN_NOISE:
            return cls(runs_to_learn=RUNS_TO_LEARN_NOISE)
        return cls(output=output)

    @classmethod
    def _by_figure(cls, figure: Figure) -> "Oracle":
        if figure.needs_more_runs:
            return cls(figure=figure, runs_to_learn=RUNS_AT_EACH_END)
        return cls(figure=figure, threshold=figure.threshold)

    def side(self, *, failing: bool) -> Side:
        return "new" if failing == (self.direction == "regressed") else "old"

    def classify(self, run: Run) -> Side:
        trial = self.count(run)
        if trial.outcome != "fail":
            return self.side(failing=False) if trial.outcome == "pass" else "skip"
        same = trial.own_assertion if self.signature is None else trial.signature == self.signature
        return self.side(failing=True) if same else "skip"

    def count(self, run: Run) -> CountedRun:
        """A run as the search counts it."""
        run = self.judge(run)
        return CountedRun(
            run.outcome if run.outcome in ("pass", "fail") else "unknown",
            run.signature,
            own_assertion=run.failure in ("assertion", "exit"),
            import_failure=run.failure == "import",
        )

    def judge(self, run: Run) -> Run:
        """The run, with its outcome changed to reflect only the subtests, figures and output that matter."""
        if run.outcome == "fail" and run.failing and self.changed:
            run = self._by_subtests(run)
        if run.outcome != "pass":
            return run
        if self.output:
            return _by_output(run, self.output)
        if self.figure:
            return _by_figure(run, self.figure, self.threshold)
        skipped = bool(self.changed) and self.changed <= set(run.untried)
        if skipped or not self.ceilings.keys() <= run.figures.keys():
            return Run(outcome="unsupported", detail="It can't run the part of the case that changed.")
        risen = [
            f"{name}: {run.figures[name]:g}, up from {low:g}"
            for name, low in self.ceilings.items()
            if run.figures[name] > low
        ]
        return _failing(run, RISE, "\n".join(risen)) if risen else run

    def _by_subtests(self, run: Run) -> Run:
        changed = [subtest for subtest in run.failing if subtest in self.changed]
        if self.known and changed:
            detail = f"It fails with {'; '.join(changed)}, beside what fails at both ends."
            return run.model_copy(update={"signature": MORE_SUBTESTS, "detail": detail})
        if self.known.issuperset(run.failing) and run.failure != "hang":  # A hang ends the case early.
            return run.model_copy(update={"outcome": "pass", "failure": None, "signature": "", "detail": ""})
        other = " | ".join([run.signature, *run.failing])
        return run if changed else run.model_copy(update={"signature": other})


def _by_output(run: Run, output: OutputChange) -> Run:
    changes = None if run.printed is None else output.changes_in(run.printed)
    if changes is None:
        detail = f"It prints what neither end prints: {run.output[-300:].strip() or 'nothing'}"
        return run.model_copy(update={"outcome": "unsupported", "detail": detail})
    return _failing(run, NEW_OUTPUT, changes) if changes else run


def _by_figure(run: Run, figure: Figure, threshold: Threshold | None) -> Run:
    if (value := figure.of(run)) is None:
        return run.model_copy(update={"outcome": "unsupported", "detail": figure.why_missing})
    run = run.model_copy(update={"detail": f"{figure.name}: {figure.shown(value)}"})
    return _failing(run, NEW_LEVEL, run.detail) if threshold and threshold.is_passed_by(value) else run


def _failing(run: Run, signature: str, detail: str) -> Run:
    failure = {"outcome": "fail", "failure": "assertion", "signature": signature, "detail": detail}
    return run.model_copy(update=failure)


def values_of(run: Run) -> str:
    """A failure's message with its values, which the signature leaves out."""
    return INCIDENTAL.sub("", run.detail)
