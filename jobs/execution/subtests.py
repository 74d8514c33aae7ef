"""Runs one case. A subtest is one call of its `check`: one back end, one choice of parameters."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from oddlane.jobs.catalogue.report import Call
from oddlane.jobs.environments.variables import Variables
from oddlane.jobs.execution.forks import Fork, Reply, StepError
from oddlane.jobs.execution.forkserver import TargetServer
from oddlane.jobs.execution.judging import OUTPUT_KEPT, judge_program, judge_step
from oddlane.jobs.execution.prelude import Prelude
from oddlane.jobs.model import Run
from oddlane.jobs.sandbox.private_view import PrivateView

LONGEST_IR = 200_000
PASS = Run(outcome="pass")


@dataclass(frozen=True)
class Subtest:
    label: str
    seen: Run
    call: Call = Call(backend="", arguments="")  # noqa: RUF009

    @property
    def detail(self) -> str:
        return f"{self.seen.detail} ({self.label})" if self.label else self.seen.detail


def try_case(server: TargetServer, path: Path) -> list[Subtest]:
    """Runs a case, in a used fork if the target allows. What fails there is run again alone."""
    if used := server.take_idle():
        subtests = CaseRun(server, path, may_leave_fork=True, used=used).subtests()
        if not _went_wrong(subtests):
            return subtests
    return CaseRun(server, path, may_leave_fork=server.shares_process).subtests()


def try_twin(server: TargetServer, path: Path) -> list[Subtest]:
    """Runs a twin in a fresh fork. It is meant to fail, so a used fork would gain nothing."""
    return CaseRun(server, path).subtests()


def try_case_alone(
    server: TargetServer, path: Path, view: PrivateView | None, prelude: Prelude | None = None
) -> list[Subtest]:
    with server.own_caches(prelude) as caches:
        return CaseRun(server, path, variables=caches, view=view).subtests()


class CaseRun:
    """Goes through the subtests in one fork, and on in a new one after any that may have damaged it."""

    def __init__(
        self,
        server: TargetServer,
        path: Path,
        *,
        may_leave_fork: bool = False,
        used: Fork | None = None,
        variables: Variables | None = None,
        view: PrivateView | None = None,
    ) -> None:
        self._server = server
        self._path = path
        self._may_leave_fork = may_leave_fork
        self._fork = used
        self._has_neighbours = used is not None
        self._variables = variables or {}
        self._view = view
        self._done: list[Subtest] = []

    def subtests(self) -> list[Subtest]:
        try:
            self._try_each()
            self._leave()
        except StepError as error:
            self._done.append(Subtest("", judge_step(error.cause, self._path)))
        finally:
            self._drop_fork()
        return self._done

    def _try_each(self) -> None:
        _, choices = self._load()
        refusals = self._server.refusals
        for backend in (*self._server.backends, *refusals):
            for choice, (parameters, arguments) in enumerate(choices):
                seen = refusals.get(backend) or self._try(self._fork or self._load()[0], backend, choice)
                label = ", ".join(filter(None, [backend, parameters]))
                self._done.append(Subtest(label, seen, Call(backend=backend, arguments=arguments)))
                if seen.failure == "hang" or (self._has_neighbours and _went_wrong(self._done)):
                    return

    def _load(self) -> tuple[Fork, list[tuple[str, str]]]:
        fork = self._fork = self._fork or self._server.process.fork(self._view)
        fork.ask("set_variables", variables=self._variables)
        try:
            return fork, fork.ask("load", is_test=True, path=self._path)
        except StepError as error:
            if isinstance(error.cause, Reply) and error.cause.unsupported and not self._done:
                self._leave()
            raise

    def _try(self, fork: Fork, backend: str, choice: int) -> Run:
        started = time.monotonic()
        seen, recorded = PASS, {"spent": True}
        try:
            fork.ask("check", is_test=True, backend=backend, choice=choice)
        except StepError as error:
            seen = judge_step(error.cause, self._path)
        with suppress(StepError):
            recorded = fork.ask("recorded")
        output = (fork.take_output() + seen.output)[-OUTPUT_KEPT:]
        if recorded.pop("spent") or seen.failure not in (None, "assertion"):
            self._drop_fork()
        noted = {"output": output, "seconds": time.monotonic() - started}
        return Run.model_validate(seen.model_dump() | recorded | noted)

    def _leave(self) -> None:
        if self._fork is None or _went_wrong(self._done):
            return
        if self._may_leave_fork:
            self._server.idle.append(self._fork)
            self._fork = None
        elif self._done and (ending := judge_program(self._fork.finish())).outcome != "pass":
            self._done.append(replace(self._done[-1], label="after the right answer", seen=ending))

    def _drop_fork(self) -> None:
        if self._fork:
            self._fork.close()
        self._fork, self._has_neighbours = None, False


def combined(subtests: Sequence[Subtest]) -> Run:
    """Combines subtests into a run. One failure fails it; one pass is enough beside unsupported ones."""
    if not subtests:
        return Run(outcome="unsupported", detail="its PARAMETERS leave nothing to try")
    leading = leading_subtest(subtests)
    alike = [subtest for subtest in subtests if subtest.seen.outcome == leading.seen.outcome]
    others = [subtest for subtest in subtests if subtest.seen.outcome == "unsupported"]
    if leading.seen.outcome == "pass":
        detail = f"{len(others)} of {len(subtests)} unsupported: {others[0].detail}" if others else ""
    elif leading.seen.outcome == "fail" and len(subtests) > 1:
        detail = f"{leading.seen.detail} ({leading.label}; {len(alike)} of {len(subtests)} fail)"
    else:
        detail = leading.seen.detail if leading.seen.outcome == "unsupported" else leading.detail
    return leading.seen.model_copy(
        update={
            "detail": detail,
            "failing": tuple(subtest.label for subtest in subtests if subtest.seen.outcome == "fail"),
            "untried": tuple(subtest.label for subtest in others),
            "seconds": sum(subtest.seen.seconds for subtest in subtests),
            "answer": " / ".join(_distinct(subtest.seen.answer for subtest in subtests)),
            "ir": "\n".join(_distinct(subtest.seen.ir for subtest in subtests))[:LONGEST_IR],
            "figures": {
                f"{name} ({subtest.label})" if subtest.label else name: value
                for subtest in subtests
                for name, value in subtest.seen.figures.items()
            },
        }
    )


def leading_subtest(subtests: Sequence[Subtest]) -> Subtest:
    """Picks the worst subtest, and among failures one that the case's own comparison found."""
    order = ("error", "fail", "pass", "unsupported")
    return min(
        subtests, key=lambda subtest: (order.index(subtest.seen.outcome), subtest.seen.failure != "assertion")
    )


def twin_verdict(original: Sequence[Subtest], twin: Sequence[Subtest]) -> Run:
    """Passes if the case's own comparison caught the twin, other than by failing as the original does."""
    before = {subtest.label: subtest.seen.detail for subtest in original if subtest.seen.outcome == "fail"}
    seen = combined(twin)
    for subtest in twin:
        if subtest.seen.failure == "assertion" and subtest.seen.detail != before.get(subtest.label):
            return Run(outcome="pass", detail=f"caught: {subtest.detail}", seconds=seen.seconds)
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


def _went_wrong(subtests: Iterable[Subtest]) -> bool:
    return any(subtest.seen.outcome in ("fail", "error") for subtest in subtests)


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))
