"""Many cases in one environment, side by side."""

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

    def run(self, work: Sequence[tuple[Case, str]], jobs: int) -> Iterator[CaseResult]:
        """Yields results as they come. Targets get ready side by side, and each then queues its cases."""
        targets = list(dict.fromkeys(target for _, target in work))
        with self._borrowed, ThreadPoolExecutor(jobs) as pool:
            readying: dict[Future[Any], str] = {
                pool.submit(self._get_ready, target): target for target in targets
            }
            pending = set(readying)
            try:
                while pending:
                    done, pending = wait(pending, return_when=FIRST_COMPLETED)
                    for future in done:
                        result = future.result()
                        if target := readying.get(future):
                            cases = [case for case, wanted in work if wanted == target]
                            pending |= {pool.submit(self._finish, case, target) for case in cases}
                        else:
                            yield result
            except KeyboardInterrupt:
                self._workspace.launcher.cancel()
                raise
            finally:
                pool.shutdown(cancel_futures=True)

    def _get_ready(self, target: str) -> None:
        """Starts the target's server, and holds it for the whole batch."""
        try:
            check_layers(self._environment)
            refusal = self._borrowed.enter_context(self._servers.for_cases(self._environment, target)).refusal
        except StepError as error:
            refusal = judge_setup(error.cause)
        if refusal:
            self.refusals[target] = refusal

    def _finish(self, case: Case, target: str) -> CaseResult:
        seen, call = (self.refusals[target], None) if target in self.refusals else self._attempt(case, target)
        if seen.outcome == "error" and target not in self.refusals:  # A kill from outside is bad luck, once.
            seen, call = self._attempt(case, target)
        return CaseResult.of(case, target, unless_disk_is_full(seen, self._workspace.scratch), call)

    def _attempt(self, case: Case, target: str) -> tuple[Run, Call | None]:
        try:
            # Asked for again, so that a server which was killed costs only the cases that were on it.
            with self._servers.for_cases(self._environment, target) as server:
                if server.refusal or self._twins:
                    return server.refusal or self._twin(case, target, server), None
                subtests = try_case(server, case.path)
        except StepError as error:
            return judge_setup(error.cause), None
        seen = combined(subtests)
        return seen, leading_subtest(subtests).call if seen.outcome == "fail" else None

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
