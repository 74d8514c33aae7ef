"""A whole bisection inside this process. Each probe is stored as it ends, so a stop loses only that one."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from typing import Protocol

from pydantic import TypeAdapter

from oddlane.jobs.bisect.driver import Wanted, step
from oddlane.jobs.bisect.evidence import Probed
from oddlane.jobs.bisect.request import Request
from oddlane.jobs.bisect.result import Note, Result
from oddlane.jobs.bisect.sources import Sources
from oddlane.jobs.errors import UnableError, explained
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.model import Probe
from oddlane.jobs.sandbox.process import CancelledError
from oddlane.jobs.store import searches
from oddlane.jobs.store.database import Database

STORED: TypeAdapter[Probed] = TypeAdapter(Probed)


class Watcher(Protocol):
    def resuming(self, probes: int) -> None: ...

    def starting_over(self) -> None: ...

    def wanted(self, step: Wanted) -> None: ...

    def may_build(self, probe: Probe) -> bool:
        """Asked before a probe that needs a build. After a no, the search says what it knows without any."""

    def recorded(self, probed: Probed) -> None: ...


@dataclass
class Work:
    """Done by this call, not by those that it resumed."""

    builds: int = 0
    runs: int = 0


class LocalSearch:
    def __init__(
        self, request: Request, executor: Executor, sources: Sources, database: Database, watcher: Watcher
    ) -> None:
        self.work = Work()
        self._request = request
        self._executor = executor
        self._sources = sources
        self._database = database
        self._watcher = watcher
        self._table: list[Probed] = []

    def run(self, key: str, *, fresh: bool = False, jobs: int = 1) -> Result:
        """`key` names all that the runs depend on. An unfinished search with the same key goes on."""
        with self._database.transaction() as session:
            search_id = searches.open_search(session, key, fresh=fresh)
            self._table = [*map(STORED.validate_python, searches.records_of(session, search_id))]
        if self._table:
            self._watcher.resuming(len(self._table))
        resumed, so_far = tuple(self._table), None
        # Not waited for on the way out: after Ctrl-C, its threads end only when the launcher is cancelled.
        pool = ThreadPoolExecutor(jobs)
        try:
            while isinstance(wanted := step(self._request, self._table, self._sources, jobs), Wanted):
                so_far = wanted.so_far
                self._carry_out(wanted, pool, search_id)
            if self._is_outdated(wanted, resumed, pool):
                self._watcher.starting_over()
                return self.run(key, fresh=True, jobs=jobs)
        except CancelledError:
            self._limit(seconds=0)
            wanted = step(self._request, self._table, self._sources, jobs)
            assert isinstance(wanted, Result)
        except (UnableError, OSError) as error:
            return unable(error, so_far)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        with self._database.transaction() as session:
            searches.finish_search(session, search_id)
        return wanted

    def _carry_out(self, wanted: Wanted, pool: ThreadPoolExecutor, search_id: int) -> None:
        self._watcher.wanted(wanted)
        to_build = next(filter(self._needs_a_build, wanted.probes), None)
        if self._request.budget.builds and to_build and not self._watcher.may_build(to_build):
            self._limit(builds=0)
            return
        running = {pool.submit(self._executor.observe, probe): probe for probe in wanted.probes}
        for future in as_completed(running):
            probed = running[future], future.result()
            with self._database.transaction() as session:
                searches.add_record(session, search_id, STORED.dump_python(probed, mode="json"))
            self._table.append(probed)
            self.work.builds += probed[1].built
            self.work.runs += probed[1].ran
            self._watcher.recorded(probed)

    def _limit(self, **limits: float) -> None:
        self._request = self._request.model_copy(
            update={"budget": self._request.budget.model_copy(update=limits)}
        )

    def _is_outdated(self, result: Result, resumed: Sequence[Probed], pool: ThreadPoolExecutor) -> bool:
        """A variable or an imported file may have changed since the stop, and no key can name them all.

        So where the result depends on deterministic runs from before it, each such variant runs once more.
        """
        sides = [side for change in result.changes for side in (change.before, change.after)]
        for variant in (sample.variant for sample in sides or result.ends):
            earlier = [(probe, done) for probe, done in resumed if probe.variant == variant and done.ran]
            said = {(run.outcome, run.signature) for _, done in earlier for run in done.runs}
            if len(said) == 1:
                again = pool.submit(
                    self._executor.observe, earlier[0][0].model_copy(update={"runs": 1})
                ).result()
                self.work.runs += again.ran
                if said != {(run.outcome, run.signature) for run in again.runs}:
                    return True
        return False

    def _needs_a_build(self, probe: Probe) -> bool:
        return probe.variant.sources[0].kind == "build" and not self._executor.provider.is_ready(
            probe.variant
        )


def unable(error: Exception, so_far: Result | None = None) -> Result:
    """The machine stopped the search. What the coarser levels found stands, but nothing is blamed."""
    known = so_far.changes if so_far else ()
    changes = tuple(each.stopped().model_copy(update={"culprit": None}) for each in known)
    return Result(verdict="unable", changes=changes, notes=(Note(kind="machine", detail=explained(error)),))
