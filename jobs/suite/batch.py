"""Runs many cases in one environment, in parallel."""

from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Any

from oddlane.jobs.catalogue.case import Case
from oddlane.jobs.catalogue.report import Call, CaseResult
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.errors import UsageError
from oddlane.jobs.execution.forks import StepError
from oddlane.jobs.execution.forkserver import ForkServers, TargetServer, check_layers
from oddlane.jobs.execution.judging import judge_setup, unless_disk_is_full
from oddlane.jobs.execution.subtests import combined, leading_subtest, try_case, try_twin, twin_verdict
from oddlane.jobs.model import Run


class Batch:
    def __init__(self, servers: ForkServers, environment: Environment, twins: bool) -> None:
        self._workspace = servers.workspace
        self._servers = servers
        self._environment = environment
        self._twins = twins
        self._borrowed = ExitStack()
        self.refusals: dict[str, Run] = {}
        """Why nothing can be judged on a target: it could not be set up, or its control failed."""

    def run(self, selection: Sequence[tuple[Case, str]], jobs: int) -> Iterator[CaseResult]:
        """Yields results as they finish. Targets start in parallel, and each then queues its cases."""
        targets = list(dict.fromkeys(target for _, target in selection))
        with self._borrowed, ThreadPoolExecutor(jobs) as pool:
            starting: dict[Future[Any], str] = {
                pool.submit(self._start_target, target): target for target in targets
            }
            pending = set(starting)
            try:
                while pending:
                    done, pending = wait(pending, return_when=FIRST_COMPLETED)
                    for future in done:
                        result = future.result()
                        if target := starting.get(future):
                            cases = [case for case, wanted in selection if wanted == target]
                            pending |= {pool.submit(self._run_case, case, target) for case in cases}
                        else:
                            yield result
            except KeyboardInterrupt:
                self._workspace.launcher.cancel()
                raise
            finally:
                pool.shutdown(cancel_futures=True)

    def _start_target(self, target: str) -> None:
        """Starts the target's server, and holds it for the whole batch."""
        try:
            check_layers(self._environment)
            refusal = self._borrowed.enter_context(self._servers.for_cases(self._environment, target)).refusal
        except StepError as error:
            refusal = judge_setup(error.cause)
        if refusal:
            self.refusals[target] = refusal

    def _run_case(self, case: Case, target: str) -> CaseResult:
        run, call = (self.refusals[target], None) if target in self.refusals else self._attempt(case, target)
        if run.outcome == "error" and target not in self.refusals:  # It may have been killed: try once more.
            run, call = self._attempt(case, target)
        return CaseResult.of(case, target, unless_disk_is_full(run, self._workspace.scratch), call)

    def _attempt(self, case: Case, target: str) -> tuple[Run, Call | None]:
        try:
            # Borrowed for each case, so that a server that was killed fails only the cases running on it.
            with self._servers.for_cases(self._environment, target) as server:
                if server.refusal or self._twins:
                    return server.refusal or self._twin(case, target, server), None
                subtests = try_case(server, case.path)
        except StepError as error:
            return judge_setup(error.cause), None
        run = combined(subtests)
        return run, leading_subtest(subtests).call if run.outcome == "fail" else None

    def _twin(self, case: Case, target: str, server: TargetServer) -> Run:
        try:
            text = case.twin_text(target, self._workspace.catalogue.all_targets[target].like)
        except UsageError as error:
            return Run(outcome="fail", failure="exception", detail=str(error))
        # Triton reads a kernel's source from its file.
        with self._workspace.folder(self._workspace.staged) as folder:
            twin = folder / case.path.name
            twin.write_text(text, encoding="utf-8")
            return twin_verdict(try_case(server, case.path), try_twin(server, twin))
