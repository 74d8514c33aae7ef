"""Makes jobs from the cases and scripts in a project's settings."""

import random
import tokenize
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from oddlane.bot.handlers import findings
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.settings.projects import ProjectTable
from oddlane.jobs.catalogue.report import CaseResult
from oddlane.jobs.errors import UsageError
from oddlane.jobs.model import CaseTest, CheckTest, ScriptTest, Source, Variant
from oddlane.jobs.projects import TORCH, TRITON, Project
from oddlane.jobs.queue.fleet import Requirements
from oddlane.jobs.queue.specs import FUZZ_TARGETS, CatalogueJob, CheckJob, Found, FuzzJob, PinnedScript
from oddlane.jobs.spelling import did_you_mean
from oddlane.jobs.suite.run import needs_kernels, plan

# A difference between two revisions must show this many more times before anyone is told.
CONFIRMING_RUNS = 2
OWN_TARGETS = {TRITON.module: ("cuda", "interpreter", "ptx", "amdgcn"), TORCH.module: ("inductor",)}
SEEDS = 10**9


@dataclass(frozen=True)
class Suite:
    bot: Bot
    project: Project
    just_found: Sequence[Found] = ()
    """Findings of the fuzzer that may not be in the database yet."""

    @property
    def table(self) -> ProjectTable:
        return self.bot.table(self.project)

    @property
    def is_empty(self) -> bool:
        return not (self.table.cases or self.table.scripts or self.findings)

    @cached_property
    def findings(self) -> dict[str, PinnedScript]:
        """The fuzzer's scripts by name. Each runs on any hardware of the queue that found it."""
        with self.bot.database.reading() as session:
            every = [*findings.of_project(session, self.project.name), *self.just_found]
        return {
            each.name: each.script.model_copy(update={"where": Requirements(queue=each.where.queue)})
            for each in every
        }

    @property
    def fuzz_targets(self) -> tuple[str, ...]:
        """Those that test this project's own code, as far as its settings allow."""
        usual = OWN_TARGETS.get(self.project.module, ())
        named = [self.bot.catalogue.target_name(target) for target in self.table.targets]
        return tuple(target for target in named if target in FUZZ_TARGETS) if usual and named else usual

    def run(
        self, *sides: Sequence[Source], names: Sequence[str] = (), targets: Sequence[str] = ()
    ) -> CatalogueJob:
        """A job that runs the configured or named cases and scripts on one revision, or compares two."""
        catalogue, scripts = self.bot.catalogue, self._scripts(*names)
        cases = (
            [name for name in names if name not in {*scripts, *self.findings}] if names else self.table.cases
        )
        targets = [catalogue.target_name(target) for target in targets or self.table.targets]
        kernels = self.project.kernels or bool(
            cases and needs_kernels(catalogue, plan(catalogue, cases, targets))
        )
        return CatalogueJob(
            variants=tuple(self.variant(sources, kernels) for sources in sides),
            select=tuple(cases) or None,
            scripts=tuple(_read(path) for name, path in scripts.items() if name in names or not names),
            pinned=tuple(
                each
                for name, each in self.findings.items()
                if (name in names or not names) and (each.target in targets or not targets)
            ),
            targets=tuple(targets),
            confirm=CONFIRMING_RUNS if len(sides) > 1 else 0,
        )

    def rerun(self, results: Sequence[CaseResult], *variants: Variant) -> CatalogueJob:
        """A job that runs these results' cases and scripts again, on the variants that a search used."""
        names, targets = {each.case for each in results}, {each.target for each in results if each.target}
        spec = self.run(
            *(variant.sources for variant in variants), names=sorted(names), targets=sorted(targets)
        )
        kernels = spec.variants[0].kernels or variants[0].kernels
        alike = tuple(variant.model_copy(update={"kernels": kernels}) for variant in variants)
        return spec.model_copy(update={"variants": alike})

    def check(self, sources: Sequence[Source], script: ScriptTest | None = None) -> CheckJob:
        """A job that checks the script, or else the configured program in the first source's checkout."""
        return CheckJob(
            variant=self.variant(sources, kernels=True),
            test=as_check(script) if script else CheckTest(argv=self.table.check),
            in_checkout=script is None,
        )

    def fuzz(
        self, *sides: Sequence[Source], minutes: float, seed: int | None = None, targets: Sequence[str] = ()
    ) -> FuzzJob:
        """A job that fuzzes the last of these revisions, and tries its findings on them all."""
        return FuzzJob(
            variants=tuple(self.variant(sources, kernels=True) for sources in sides),
            targets=tuple(targets or self.fuzz_targets),
            seconds=60 * minutes,
            seed=random.randrange(SEEDS) if seed is None else seed,
            operations=tuple(name.lower() for name in self.table.fuzz_operations),
        )

    def test(self, name: str) -> ScriptTest | CaseTest:
        scripts = self._scripts(name)
        if name in self.findings:
            return self.findings[name].test
        return _read(scripts[name]) if name in scripts else CaseTest(case=self.bot.catalogue.case(name).id)

    def _scripts(self, *typed: str) -> dict[str, Path]:
        scripts = self.table.scripts_by_name
        known = [*scripts, *self.findings]
        for name in typed:
            if name.endswith(".py") and name not in known:
                raise UsageError(f"The settings have no script {name!r}.{did_you_mean(name, known)}")
        return scripts

    def variant(self, sources: Sequence[Source], kernels: bool) -> Variant:
        return Variant(
            sources=tuple(sources), python=self.bot.settings.python_for(self.project), kernels=kernels
        )


def as_check(script: ScriptTest) -> CheckTest:
    return CheckTest(argv=(script.path.name,), source=script.source)


def _read(path: Path) -> ScriptTest:
    """Reads a script into the job, since a worker may not have the file."""
    try:
        with tokenize.open(path) as file:
            return ScriptTest(path=Path(path.name), source=file.read())
    except (OSError, SyntaxError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else error
        raise UsageError(f"The configured script {path.name} can't be read: {why}.") from None
