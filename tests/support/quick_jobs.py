"""Jobs that take no time, on a project of one module whose answer one commit gets wrong."""

from pathlib import Path

from oddlane.jobs.bisect.request import End, Request
from oddlane.jobs.model import Build, ScriptTest, Variant
from oddlane.jobs.projects import Project
from oddlane.jobs.queue import jobs
from oddlane.jobs.queue.specs import BisectionJob, CatalogueJob
from tests.support.history import History

BUILD = 'cp toy.py "$ODDLANE_PREFIX"'
SCRIPT = "import toy\nassert toy.ANSWER == 42\n"
BARE = Variant(kernels=False)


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
        return BisectionJob(request=Request(project=self.project, test=script(source), good=good, bad=bad))

    def variant(self, position, trusted=True):
        build = Build(project=self.project, commit=self.commits[position], trusted=trusted)
        return Variant(sources=(build,), kernels=False)


def script(source):
    return ScriptTest(path=Path("repro.py"), source=source)


def script_job(source="pass", variants=(BARE,), **more):
    """The smallest job there is: one script, run once on each variant."""
    return CatalogueJob(variants=variants, select=None, scripts=(script(source),), **more)


def submit(database, spec, key="key", priority=jobs.Priority.PERSON):
    with database.transaction() as session:
        return jobs.submit(session, spec, key, priority).id


def find(database, job_id):
    with database.reading() as session:
        return jobs.find(session, job_id)
