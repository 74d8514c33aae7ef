"""Bisects a generated history: for real through the command, or quickly with simulated builds and runs.

The simulation keeps real git, and the real code that applies an undo. It models what a wheel, an overlay and
a shared build would hold, and works out what the package would answer.
"""

import json
import tempfile
from contextlib import contextmanager
from pathlib import Path

from packaging.version import Version
from pydantic import TypeAdapter

from oddlane.jobs.bisect.driver import Wanted, step
from oddlane.jobs.bisect.evidence import Probed
from oddlane.jobs.bisect.lookups import Lookups
from oddlane.jobs.bisect.request import Budget, End, Request
from oddlane.jobs.cache import Cache
from oddlane.jobs.environments.builds.sharing import can_share
from oddlane.jobs.environments.overlay import python_pathspecs
from oddlane.jobs.history.clones import Repositories
from oddlane.jobs.history.diffs import apply, changed_files
from oddlane.jobs.history.index import Index
from oddlane.jobs.model import Build, CommandTest, ProbeResult, Run, Wheel
from oddlane.jobs.projects import Project
from tests.support import generated, toy_backend
from tests.support.generated import NATIVE, TEMPLATE, TREE
from tests.support.toy import serving

STORED = TypeAdapter(list[Probed])


class Simulation(Index):
    """Stands in for the index and for the machine that builds and runs."""

    def __init__(self, story, folder):
        super().__init__(folder / "cache")
        generated.write(story, folder)
        self.story, self.repositories = story, Repositories(Cache(folder / "cache"))
        tables = generated.tables(story, folder, "http://127.0.0.1:9")
        self.projects = {name: Project(name=name, **table) for name, table in tables.items()}
        self._files = {node.id: node.files for node in (*story.nodes, *story.core)}
        self._wheels = story.releases | {story.nightly_version(node): node for node in story.nightlies}

    def versions(self, package, url, *, refresh=False):
        return [Version(version) for version in self.story.releases if package == "oddtoy"]

    def wheels(self, package, url):
        return {Version(self.story.nightly_version(node)): url for node in self.story.nightlies}

    def is_ready(self, variant):
        return all(
            self._key(source) in self._built for source in variant.sources if isinstance(source, Build)
        )

    def built_among(self, variant, commits):
        return set()

    def bisect(self, *, killed_at=(), budget=Budget()):  # noqa: B008 (it is frozen)
        """A kill loses all but the table of runs, which is read back from its stored form."""
        story, table, self._built = self.story, [], {}
        typed = story.ends or (story.good.id, story.bad.id)
        good, bad = (End(level="release" if story.ends else "commit", revision=end) for end in typed)
        pinned = {name: project for name, project in self.projects.items() if name != "oddtoy"}
        test = CommandTest(argv=("true",))
        request = Request(
            project=self.projects["oddtoy"], test=test, good=good, bad=bad, pinned=pinned, budget=budget
        )
        lookups = Lookups(self, self)
        while isinstance(wanted := step(request, table, lookups), Wanted):
            table += [(probe, self._observe(probe)) for probe in wanted.probes]
            if len(table) in killed_at:
                lookups, table = Lookups(self, self), STORED.validate_json(STORED.dump_json(table))
        self.builds = sum(result.built for _, result in table)
        return wanted

    def _observe(self, probe):
        built, files = not self.is_ready(probe.variant), {}
        for source in probe.variant.sources:
            files |= self._files_of(source)
        if "native/broken" in files:
            run = Run(outcome="unsupported", detail="It does not build.")
        elif (got := generated.answer_of(files)) is None:
            run = Run(outcome="fail", failure="import", signature="ImportError")
        elif got == 1:
            run = Run(outcome="pass")
        else:
            detail = "wrong" if self.story.silent else f"got {got}"
            run = Run(outcome="fail", failure="assertion", signature="AssertionError", detail=detail)
        return ProbeResult(runs=(run,) * probe.runs, ran=probe.runs, built=built)

    def _key(self, build):
        if build.how == "clean" or build.diffs or not can_share(build.project):
            return build
        files = self._files[build.commit]
        return frozenset(item for item in files.items() if item[0].startswith(("native/", generated.PIN)))

    def _files_of(self, source):
        if isinstance(source, Wheel):
            return self._wheels[source.version].files
        if isinstance(source, Build):
            files = self._with_diffs(source, self._files[source.commit], ())
            # A shared build keeps the file that was generated for whichever commit was compiled.
            compiled = self._built.setdefault(self._key(source), files)
            return files | {path: compiled[path] for path in [TEMPLATE] if path in compiled}
        if source.wheel is None:
            return {"native/broken": ""}
        wheel = self._files_of(source.wheel)
        python = wheel if source.kind == "patch" else self._files[source.commit]
        python = {path: text for path, text in python.items() if path.startswith(TREE)}
        python = self._with_diffs(source, python, python_pathspecs(source.project))
        return python | {path: wheel[path] for path in (NATIVE, TEMPLATE)}

    def _with_diffs(self, source, files, pathspecs):
        if not source.diffs:
            return files
        repository = self.repositories.open(source.project)
        with tempfile.TemporaryDirectory() as folder:
            unpack(files, Path(folder))
            for diff in source.diffs:
                apply(repository, changed_files(repository, diff, pathspecs), Path(folder))
            found = filter(Path.is_file, Path(folder).rglob("*"))
            return {str(path.relative_to(folder)): path.read_text() for path in found}


def unpack(files, folder):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def grade(story, result):
    if not result.changes:
        return "wrong" if result.verdict == "no-change" else "honest"
    (change,) = result.changes
    return generated.grade(story, change.culprit and change.culprit.commit, change.candidates)


@contextmanager
def published(story, folder):
    """The history, its wheels on a real index, its settings and its test. Gives the command's arguments."""
    generated.write(story, folder)
    wheels = [("simple", version, node) for version, node in story.releases.items()]
    wheels += [("nightly", story.nightly_version(node), node) for node in story.nightlies]
    for index, version, node in wheels:
        (listing := folder / "index" / index / "oddtoy").mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as root:
            unpack(node.files, Path(root))
            toy_backend.build_wheel(listing, root=Path(root), version=version)
    (folder / "work").mkdir()
    (folder / "work/repro.py").write_text(story.subject)
    with serving(folder / "index") as url:
        settings = [
            f"[projects.{name}]\n" + "".join(f"{key} = {_toml(value)}\n" for key, value in table.items())
            for name, table in generated.tables(story, folder, url).items()
        ]
        (folder / "oddlane.toml").write_text("".join(settings))
        good, bad = story.ends or (story.good.id, story.bad.id)
        ends = ("--good", good, "--bad", bad, "--project", "oddtoy", "--config", folder / "oddlane.toml")
        yield ("bisect", "repro.py", *ends, "--json")


def grade_json(story, document):
    if not document["changes"]:
        return "wrong" if document["verdict"] == "no-change" else "honest"
    (change,) = document["changes"]
    return generated.grade(story, change["culprit"] and change["culprit"]["commit"], change["candidates"])


def _toml(value):
    return json.dumps(value, separators=(", ", " = "))
