"""One case on one bench. A trial is one call of its `check`: one back end, one choice of parameters."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from oddlane.jobs.execution.benches import Bench
from oddlane.jobs.execution.forks import Fork, Reply, StepError
from oddlane.jobs.execution.judging import OUTPUT_KEPT, judge_program, judge_step
from oddlane.jobs.execution.site import Variables
from oddlane.jobs.model import Run
from oddlane.jobs.sandbox.private_view import PrivateView

LONGEST_IR = 200_000
PASS = Run(outcome="pass")


@dataclass(frozen=True)
class Trial:
    label: str
    seen: Run
    backend: str = ""
    arguments: str = ""
    """The parameters, as Python."""

    @property
    def detail(self) -> str:
        return f"{self.seen.detail} ({self.label})" if self.label else self.seen.detail


def try_case(bench: Bench, path: Path) -> list[Trial]:
    """In a fork that other cases have used, if the target allows. What fails there is tried again alone."""
    if used := bench.take_idle():
        trials = CaseRun(bench, path, may_leave_fork=True, used=used).trials()
        if not _went_wrong(trials):
            return trials
    return CaseRun(bench, path, may_leave_fork=bench.shares_process).trials()


def try_twin(bench: Bench, path: Path) -> list[Trial]:
    """A twin is meant to fail, so it would gain nothing in a used fork."""
    return CaseRun(bench, path).trials()


def try_case_alone(bench: Bench, path: Path, view: PrivateView | None) -> list[Trial]:
    with bench.own_caches() as caches:
        return CaseRun(bench, path, variables=caches, view=view).trials()


class CaseRun:
    """Goes through the trials in one fork, and on in a new one after any that may have damaged it."""

    def __init__(
        self,
        bench: Bench,
        path: Path,
        *,
        may_leave_fork: bool = False,
        used: Fork | None = None,
        variables: Variables | None = None,
        view: PrivateView | None = None,
    ) -> None:
        self._bench = bench
        self._path = path
        self._may_leave_fork = may_leave_fork
        self._fork = used
        self._has_neighbours = used is not None
        self._variables = variables or {}
        self._view = view
        self._done: list[Trial] = []

    def trials(self) -> list[Trial]:
        try:
            self._try_each()
            self._leave()
        except StepError as error:
            self._done.append(Trial("", judge_step(error.cause, self._path)))
        finally:
            self._drop_fork()
        return self._done

    def _try_each(self) -> None:
        _, choices = self._load()
        refusals = self._bench.refusals
        for backend in (*self._bench.backends, *refusals):
            for choice, (parameters, arguments) in enumerate(choices):
                seen = refusals.get(backend) or self._try(self._fork or self._load()[0], backend, choice)
                label = ", ".join(filter(None, [backend, parameters]))
                self._done.append(Trial(label, seen, backend, arguments))
                if seen.failure == "hang" or (self._has_neighbours and _went_wrong(self._done)):
                    return

    def _load(self) -> tuple[Fork, list[tuple[str, str]]]:
        patience = self._bench.site.patience
        fork = self._fork = self._fork or self._bench.fork(self._view)
        fork.ask("set_variables", patience, variables=self._variables)
        try:
            return fork, fork.ask("load", self._bench.site.seconds, path=self._path)
        except StepError as error:
            if isinstance(error.cause, Reply) and error.cause.unsupported and not self._done:
                self._leave()
            raise

    def _try(self, fork: Fork, backend: str, choice: int) -> Run:
        site, started = self._bench.site, time.monotonic()
        seen, recorded = PASS, {"spent": True}
        try:
            fork.ask("check", site.seconds, backend=backend, choice=choice)
        except StepError as error:
            seen = judge_step(error.cause, self._path)
        with suppress(StepError):
            recorded = fork.ask("recorded", site.patience)
        output = (fork.take_output() + seen.output)[-OUTPUT_KEPT:]
        if recorded.pop("spent") or seen.failure not in (None, "assertion"):
            self._drop_fork()
        noted = {"output": output, "seconds": time.monotonic() - started}
        return Run.model_validate(seen.model_dump() | recorded | noted)

    def _leave(self) -> None:
        if self._fork is None or _went_wrong(self._done):
            return
        if self._may_leave_fork:
            self._bench.idle.append(self._fork)
            self._fork = None
        elif (
            self._done
            and (ending := judge_program(self._fork.finish(self._bench.site.seconds))).outcome != "pass"
        ):
            self._done.append(replace(self._done[-1], label="after the right answer", seen=ending))

    def _drop_fork(self) -> None:
        if self._fork:
            self._fork.close()
        self._fork, self._has_neighbours = None, False


def combined(trials: Sequence[Trial]) -> Run:
    """One failure fails the case; one pass is enough beside trials that are unsupported."""
    if not trials:
        return Run(outcome="unsupported", detail="its PARAMETERS leave nothing to try")
    leading = leading_trial(trials)
    alike = [trial for trial in trials if trial.seen.outcome == leading.seen.outcome]
    others = [trial for trial in trials if trial.seen.outcome == "unsupported"]
    if leading.seen.outcome == "pass":
        detail = f"{len(others)} of {len(trials)} unsupported: {others[0].detail}" if others else ""
    elif leading.seen.outcome == "fail" and len(trials) > 1:
        detail = f"{leading.seen.detail} ({leading.label}; {len(alike)} of {len(trials)} fail)"
    else:
        detail = leading.seen.detail if leading.seen.outcome == "unsupported" else leading.detail
    return leading.seen.model_copy(
        update={
            "detail": detail,
            "failing": tuple(trial.label for trial in trials if trial.seen.outcome == "fail"),
            "untried": tuple(trial.label for trial in others),
            "seconds": sum(trial.seen.seconds for trial in trials),
            "answer": " / ".join(_distinct(trial.seen.answer for trial in trials)),
            "ir": "\n".join(_distinct(trial.seen.ir for trial in trials))[:LONGEST_IR],
            "figures": {
                f"{name} ({trial.label})" if trial.label else name: value
                for trial in trials
                for name, value in trial.seen.figures.items()
            },
        }
    )


def leading_trial(trials: Sequence[Trial]) -> Trial:
    """The worst, and among failures one that the case's own comparison found."""
    order = ("error", "fail", "pass", "unsupported")
    return min(trials, key=lambda trial: (order.index(trial.seen.outcome), trial.seen.failure != "assertion"))


def twin_verdict(original: Sequence[Trial], twin: Sequence[Trial]) -> Run:
    """A pass if the case's own comparison caught the twin, and not merely by failing as the original does."""
    before = {trial.label: trial.seen.detail for trial in original if trial.seen.outcome == "fail"}
    seen = combined(twin)
    for trial in twin:
        if trial.seen.failure == "assertion" and trial.seen.detail != before.get(trial.label):
            return Run(outcome="pass", detail=f"caught: {trial.detail}", seconds=seen.seconds)
    if seen.outcome in ("unsupported", "error"):
        return seen
    if seen.outcome == "pass":
        why = "the twin passes"
    elif seen.failure == "assertion":
        why = f"the twin fails only as the original does: {seen.detail}"
    else:
        why = f"the twin breaks before the case's own comparison: {seen.detail}"
    return seen.model_copy(
        update={"outcome": "fail", "failure": "assertion", "signature": "twin", "detail": why}
    )


def _went_wrong(trials: Iterable[Trial]) -> bool:
    return any(trial.seen.outcome in ("fail", "error") for trial in trials)


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))
