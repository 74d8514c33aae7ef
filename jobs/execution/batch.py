"""Many cases in one environment, side by side."""

from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from typing import Any

from oddlane.jobs.catalogue.case import Case
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.errors import UsageError
from oddlane.jobs.execution.benches import Bench, Benches, check_layers
from oddlane.jobs.execution.forks import StepError
from oddlane.jobs.execution.judging import judge_setup, unless_disk_is_full
from oddlane.jobs.execution.site import Site
from oddlane.jobs.execution.trials import Trial, combined, leading_trial, try_case, try_twin, twin_verdict
from oddlane.jobs.model import Run


@dataclass(frozen=True)
class Finished:
    case: Case
    target: str
    seen: Run
    failed: Trial | None = None
    """The failed trial that the run describes."""
    refused: bool = False
    """Nothing could be judged on this target: it could not be set up, or its control failed."""


class Batch:
    def __init__(self, site: Site, benches: Benches, environment: Environment, twins: bool) -> None:
        self._site = site
        self._benches = benches
        self._environment = environment
        self._twins = twins
        self._borrowed = ExitStack()

    def run(self, work: Sequence[tuple[Case, str]], jobs: int) -> Iterator[Finished]:
        """The targets get ready side by side, and each one's cases join the queue when it is."""
        targets = list(dict.fromkeys(target for _, target in work))
        with self._borrowed, ThreadPoolExecutor(jobs) as pool:
            readying = {pool.submit(self._ready, target): target for target in targets}
            pending: set[Future[Any]] = set(readying)
            try:
                while pending:
                    done, pending = wait(pending, return_when=FIRST_COMPLETED)
                    for future in done:
                        if target := readying.get(future):
                            cases = [case for case, wanted in work if wanted == target]
                            pending |= {
                                pool.submit(self._finish, case, target, future.result()) for case in cases
                            }
                        else:
                            yield self._unless_disk_is_full(future.result())
            except KeyboardInterrupt:
                self._site.launcher.cancel()
                raise
            finally:
                pool.shutdown(cancel_futures=True)

    def _unless_disk_is_full(self, finished: Finished) -> Finished:
        return replace(finished, seen=unless_disk_is_full(finished.seen, self._site.scratch))

    def _ready(self, target: str) -> Run | None:
        """Holds the target's bench for the whole run. Gives the reason if nothing can be judged on it."""
        try:
            check_layers(self._environment)
            return self._borrowed.enter_context(self._bench(target)).refusal
        except StepError as error:
            return judge_setup(error.cause)

    def _bench(self, target: str) -> AbstractContextManager[Bench]:
        return self._benches.bench(self._environment, target, self._site.catalogue_access(), for_cases=True)

    def _finish(self, case: Case, target: str, refusal: Run | None) -> Finished:
        if refusal:
            return Finished(case, target, refusal, refused=True)
        finished = self._attempt(case, target)
        # A process that was killed from outside is bad luck, once.
        return self._attempt(case, target) if finished.seen.outcome == "error" else finished

    def _attempt(self, case: Case, target: str) -> Finished:
        try:
            # Asked for again, so that a bench which was killed costs only the cases that were on it.
            with self._bench(target) as bench:
                if bench.refusal:
                    return Finished(case, target, bench.refusal)
                return self._twin(case, target, bench) if self._twins else self._original(case, target, bench)
        except StepError as error:
            return Finished(case, target, judge_setup(error.cause))

    def _original(self, case: Case, target: str, bench: Bench) -> Finished:
        trials = try_case(bench, case.path)
        seen = combined(trials)
        return Finished(case, target, seen, leading_trial(trials) if seen.outcome == "fail" else None)

    def _twin(self, case: Case, target: str, bench: Bench) -> Finished:
        try:
            text = case.twin_text(target, self._site.catalogue.all_targets[target].like)
        except UsageError as error:
            return Finished(case, target, Run(outcome="fail", failure="exception", detail=str(error)))
        # Triton reads a kernel's source from its file.
        with self._site.folder(self._site.staged) as folder:
            twin = folder / case.path.name
            twin.write_text(text, encoding="utf-8")
            return Finished(case, target, twin_verdict(try_case(bench, case.path), try_twin(bench, twin)))
