"""Jobs that take no time, on a project of one module whose answer one commit gets wrong."""

from pathlib import Path

from jobs.bisect.request import End, Request
from jobs.environments.recipe import Build, Recipe
from jobs.execution.subjects import ScriptSubject
from jobs.projects import Project
from jobs.queue import jobs
from jobs.queue.work import BisectionWork, CatalogueWork
from tests.support.history import History

BUILD = 'cp toy.py "$ODDLANE_PREFIX"'
SCRIPT = "import toy\nassert toy.ANSWER == 42\n"
BARE = Recipe(kernels=False)


class Toy(History):
    def __init__(self, path, commits=5, culprit=3, build=BUILD):
        super().__init__(path)
        self.project = Project(name="toy", clone=str(path), build=build)
        self.commits = [
            self.commit(
                f"Change {n} (#{100 + n})", {"toy.py": f"ANSWER = {42 + (n >= culprit)}\nNUMBER = {n}\n"}
            )
            for n in range(commits)
        ]
        self.culprit = self.commits[culprit]

    def bisection(self, source=SCRIPT):
        good, bad = (End(level="commit", revision=self.commits[end]) for end in (0, -1))
        return BisectionWork(
            request=Request(project=self.project, subject=script(source), good=good, bad=bad)
        )

    def recipe(self, position, trusted=True):
        build = Build(project=self.project, commit=self.commits[position], trusted=trusted)
        return Recipe(sources=(build,), kernels=False)


def script(source):
    return ScriptSubject(path=Path("repro.py"), source=source)


def script_work(source="pass", recipes=(BARE,), **more):
    """The smallest job there is: one script, run once on each recipe."""
    return CatalogueWork(recipes=recipes, select=None, scripts=(script(source),), **more)


def submit(database, work, key="key", priority=jobs.Priority.PERSON):
    with database.transaction() as session:
        return jobs.submit(session, work, key, priority).id


def find(database, job_id):
    with database.reading() as session:
        return jobs.find(session, job_id)
