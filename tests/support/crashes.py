"""People ask for bisections while every part of the service is killed in turn. Their answers differ."""

import itertools
import json
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field

from sqlalchemy import exists, select

from oddlane.jobs.errors import UnableError
from oddlane.jobs.store.database import Database
from oddlane.jobs.store.queue import UNFINISHED_JOB, JobRow, TaskRow
from tests.support.fleet import Fleet
from tests.support.github import StandIn
from tests.support.quick_jobs import BUILD, Toy
from tests.support.services import Postgres, Redis
from tests.support.waiting import wait_until

VICTIMS = ("runner", "redis", "control", "postgres", "server")
COMMITS = 3


@dataclass
class Outcome:
    right: int = 0
    wrong: list[str] = field(default_factory=list)
    doubled: int = 0
    survivors: list[str] = field(default_factory=list)
    resumed: list[tuple[str, float]] = field(default_factory=list)
    """For each kill, the seconds from the restart until the tasks under way were settled and work went on."""


class CrashTest:
    def __init__(self, folder, lease_seconds, poll_seconds):
        self._folder = folder
        self._toy = Toy(folder / "toy", COMMITS, culprit=1)
        project = {"repository": "acme/toy", "clone": str(self._toy.path), "build": BUILD}
        self._settings = "\n".join(
            [
                "[projects.toy]",
                *(f"{key} = {json.dumps(value)}" for key, value in project.items()),
                f"[runner]\nlease_seconds = {lease_seconds}\nslots = 2\n[bot]\npoll_seconds = {poll_seconds}",
            ]
        )
        self._culprits = {}

    def run(self, jobs, kills):
        outcome = Outcome()
        with ExitStack() as stack:
            self._start(stack)
            for turn, victim in zip(range(kills), itertools.cycle(VICTIMS)):
                share = jobs * (turn + 1) // kills - len(self._culprits)
                outcome.resumed.append((victim, self._crash(victim, share)))
            self._fleet.wait_until(self._all_answered, seconds=240 + 20 * jobs)
            for name in list(self._fleet.processes):
                self._fleet.kill(name)
            with suppress(TimeoutError):
                wait_until(lambda: not self._fleet.survivors(), seconds=20)
            outcome.survivors = [" ".join(process.cmdline()) for process in self._fleet.survivors()]
        self._judge(outcome)
        return outcome

    def _start(self, stack):
        self._servers = {"redis": stack.enter_context(Redis()), "postgres": stack.enter_context(Postgres())}
        self._github = stack.enter_context(StandIn(validate=False))
        self._repository = self._github.repository("acme/toy")
        url = self._servers["postgres"].new_database()
        self._database = stack.enter_context(closing(Database(url)))
        secret = {"database_url": url, "credentials": self._github.variables()}
        self._fleet = stack.enter_context(
            Fleet(self._folder, self._servers["redis"].url, self._settings, **secret)
        )
        self._fleet.worker("control", "control")
        self._fleet.worker("runner", "build,cpu")
        self._fleet.beat()
        self._github.webhook_url = self._fleet.server()
        self._fleet.wait_for_runners(1)

    def _crash(self, victim, share):
        """Half of its share of jobs is asked for before the kill, and the rest while the victim is down."""
        self._ask(share - share // 2)
        self._fleet.wait_until(lambda: self._any(TaskRow.state == "leased") or self._all_answered())
        server = self._servers.get(victim)
        server.kill() if server else self._fleet.kill(victim)
        self._ask(share // 2)
        time.sleep(1)
        restarted = time.time()
        server.start() if server else self._fleet.start(victim)
        self._fleet.wait_until(lambda: self._has_resumed(restarted))
        if victim == "server":
            self._fleet.wait_for_server()
        return time.time() - restarted

    def _ask(self, count):
        for _ in range(count):
            issue, first_bad = self._repository.issue(), 1 + len(self._culprits) % (COMMITS - 1)
            self._culprits[issue.number] = first_bad
            good, bad = self._toy.commits[0], self._toy.commits[-1]
            script = f"```python\nimport toy\nassert toy.NUMBER < {first_bad}\n```"
            self._github.comment(issue, f"/oddlane bisect --good {good} --bad {bad}\n{script}")

    def _has_resumed(self, since):
        with suppress(UnableError):
            goes_on = self._any(TaskRow.finished > since) or not self._any(JobRow.state.in_(UNFINISHED_JOB))
            return goes_on and not self._any(TaskRow.state == "leased", TaskRow.started < since)

    def _any(self, *conditions):
        with self._database.reading() as session:
            return session.scalar(select(exists().where(*conditions)))

    def _all_answered(self):
        issues = self._repository.issues.values()
        return all(any("state=done" in reply.body for reply in issue.replies) for issue in issues)

    def _judge(self, outcome):
        for number, first_bad in self._culprits.items():
            replies = self._repository.issues[number].replies
            outcome.doubled += len(replies) > 1
            body = replies[0].body
            named = [n for n in range(COMMITS) if f"Change {n}" in body]
            if "verdict=found" in body and named == [first_bad]:
                outcome.right += 1
            else:
                outcome.wrong.append(body)
