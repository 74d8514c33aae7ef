"""`oddlane report`."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from oddlane.bot import requests
from oddlane.bot.cli.app import EXIT_UNABLE
from oddlane.bot.cli.bisect import TIMEOUT_SECONDS, Call, SplitAtDashes, StopAt, project_named
from oddlane.bot.cli.explain import project_for
from oddlane.bot.cli.machine import Machine, NeedsBuildError, this_machine
from oddlane.bot.cli.options import Config, Json, Python, With, print_json, settings_for, subcommand
from oddlane.bot.cli.subjects import subject_named
from oddlane.bot.reports import bisection as bisection_words
from oddlane.bot.reports import explain as explain_words
from oddlane.bot.reports import issue
from oddlane.bot.reports.issue import Bisection, Findings
from oddlane.bot.reports.text import count
from oddlane.jobs.bisect.request import Budget, End, Request, by_named
from oddlane.jobs.errors import UnableError, UnusableRevisionError, UsageError, explained
from oddlane.jobs.explain import driver
from oddlane.jobs.files import replace_text
from oddlane.jobs.history.clones import without_credentials
from oddlane.jobs.local import Effort
from oddlane.jobs.model import Probe, PytestTest, ScriptTest, Variant
from oddlane.jobs.reduce import reducer

ISSUE, SCRIPT = "issue.md", "repro.py"
STOPPED = "it was stopped first."
NOT_AT_BAD = "the subject does not fail at --bad, or could not run there."
PASSES_AT_BAD = "It passes at --bad. If that is where it was fixed, `oddlane bisect` finds the fix."

app = subcommand()


@app.command(cls=SplitAtDashes)
def report(
    context: typer.Context,
    subject: Annotated[
        str, typer.Argument(help="A case, a script, a notebook, an issue's Markdown or a pytest node id.")
    ],
    good: Annotated[str | None, typer.Option(metavar="REV", help="Where it passes.")] = None,
    bad: Annotated[
        str | None, typer.Option(metavar="REV", help="Where it fails, if not in your environment.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help=f"Where {ISSUE} and {SCRIPT} go.")] = Path(
        "report"
    ),
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Whose revisions those are.")] = None,
    repo: Annotated[str | None, typer.Option(metavar="PATH_OR_URL", help="Where the history is.")] = None,
    build: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Installs into $ODDLANE_PREFIX.")
    ] = None,
    stop_at: Annotated[StopAt, typer.Option(case_sensitive=False, help="How far to narrow.")] = StopAt.commit,
    by: Annotated[str | None, typer.Option(metavar="WHAT", help="What to compare, as for bisect.")] = None,
    target: Annotated[str | None, typer.Option(metavar="T", help="cuda, interpreter, inductor, ...")] = None,
    with_: With = None,
    max_builds: Annotated[
        int, typer.Option(min=0, metavar="N", help="The budget of builds.")
    ] = Budget().builds,
    max_runs: Annotated[
        int, typer.Option(min=1, metavar="N", help="The bisection's budget of runs.")
    ] = Budget().runs,
    max_minutes: Annotated[
        float | None, typer.Option(min=0.01, metavar="N", help="The budget of time, for each part.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(min=0.1, metavar="SECONDS", help="A longer run is a hang.")
    ] = TIMEOUT_SECONDS,
    yes: Annotated[bool, typer.Option("--yes", help="Start long builds without asking.")] = False,
    python: Python = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Explain, reduce and bisect SUBJECT, and write an issue that is ready to file. Nothing is posted."""
    if (good is None) != (bad is None):
        raise UsageError("Give both --good and --bad, or neither. --with chooses one release to run on.")
    if bad is None and (project or repo or build or by):
        raise UsageError("--project, --repo, --build and --by are for the search from --good to --bad.")
    settings = settings_for(context, config)
    catalogue = settings.file.catalogue.catalogue()
    test = subject_named(subject, context.meta["after dashes"], catalogue, in_checkout=False)
    out = _output_folder(out, Path(subject.strip().partition("::")[0]))
    target = target and catalogue.target_name(target)
    name = project if repo else project_for(settings, project, test, bad).name
    chosen = project_named(settings, name, repo, build)
    python, seconds = python or settings.python_for(chosen), max_minutes and 60 * max_minutes
    job = _Job(
        Findings(
            test,
            catalogue.case(test.case).text if test.kind == "case" else driver.text_of(test, Path.cwd()),
            bisection="give --good and --bad for it.",
        ),
        partial(this_machine, settings, python, with_ or (), timeout),
        target,
        seconds,
    )

    def request(*, target: str | None, hints: tuple[str, ...] = ()) -> Request:
        return requests.bisection(
            settings,
            chosen,
            test,
            good=End(level="commit", revision=(good or "").strip()),
            bad=End(level="commit", revision=(bad or "").strip()),
            target=target,
            by=None if by is None else by_named(by),
            hints=hints,
            stop_at=stop_at.value,
            python=python,
            folder=Path.cwd(),
            budget=Budget(builds=max_builds, runs=max_runs, seconds=seconds),
        )

    def bisect(request: Request) -> Bisection:
        call = Call(settings, request, Effort(), is_configured=name is not None)
        result = call.search(with_ or [], timeout=timeout, jobs=1, fresh=False, ask=not yes)
        given = {
            "--project": repo and project,
            "--repo": repo and without_credentials(repo),
            "--build": build,
        }
        options = tuple(word for flag, value in given.items() if value for word in (flag, value))
        return Bisection(call.request, result, options, call.effort.builds, call.effort.runs)

    try:
        if bad is None:
            job.examine(lambda machine: (machine.variant, None))
        else:
            job.between_ends(request, bisect)
    except KeyboardInterrupt:
        if not job.findings.fails:
            raise
    _finish(job.findings, out, as_json=as_json)


@dataclass
class _Job:
    findings: Findings
    machine: Callable[[], AbstractContextManager[Machine]]
    target: str | None
    seconds: float | None

    def between_ends(self, request: Callable[..., Request], bisect: Callable[[Request], Bisection]) -> None:
        """Explains first, since the switches tell the bisection which commits to try first."""
        findings, typed = self.findings, request(target=self.target)
        if typed.good == typed.bad:
            raise UsageError(f"--good and --bad are the same revision, {typed.good.revision}.")
        findings.bisection, is_certain = STOPPED, False

        def ends(machine: Machine) -> tuple[Variant, Variant]:
            nonlocal is_certain
            bad, good = (machine.at(typed.project, end.revision) for end in (typed.bad, typed.good))
            is_certain = bad.sources[0].kind == "wheel"  # An overlay lacks its commit's native changes.
            return bad, good

        if typed.figure:
            findings.explanation = findings.reduction = (
                "that needs a failure, and this is a change in a figure."
            )
        else:
            self.examine(ends)
        if is_certain and not findings.failing:
            findings.bisection = NOT_AT_BAD
            return
        explanation = findings.failing
        findings.bisection = bisect(
            request(target=explanation.target, hints=explanation.hints) if explanation else typed
        )
        if (change := findings.change) and not explanation and not typed.figure:
            self.target = change.target
            self.examine(lambda _: (change.after.variant, change.before.variant))

    def examine(self, ends: Callable[[Machine], tuple[Variant, Variant | None]]) -> None:
        """Explains and reduces the subject, where `ends` says that it fails and passes."""
        findings = self.findings
        findings.explanation = findings.reduction = STOPPED
        try:
            with self.machine() as machine:
                bad, good = ends(machine)
                findings.explanation = driver.explain(
                    machine.executor,
                    findings.test,
                    bad,
                    self.target,
                    good,
                    folder=Path.cwd(),
                    seconds=self.seconds or driver.DEFAULT_SECONDS,
                    doing=machine.display.doing,
                )
                self._reduce(machine, bad, good)
        except (NeedsBuildError, UnableError, UnusableRevisionError, OSError) as error:
            if findings.explanation == STOPPED:
                findings.explanation = explained(error)
            if findings.reduction == STOPPED:
                findings.reduction = explained(error)

    def _reduce(self, machine: Machine, bad: Variant, good: Variant | None) -> None:
        findings = self.findings
        test, explanation = findings.test, findings.failing
        if not (isinstance(test, ScriptTest | PytestTest) and findings.text):
            findings.reduction = "only a script or a pytest file can be reduced."
            return
        notes = explanation.notes if explanation else ()
        if not findings.fails or (explanation and explanation.verdict == "flaky") or "by-output" in notes:
            findings.reduction = "that needs a script that fails on every run."
            return
        target = explanation.target if explanation else self.target
        machine.display.doing("Reducing it")
        findings.reduction = reduction = reducer.reduce(
            machine.executor,
            test,
            bad,
            target,
            good=None if "good-fails" in notes else good,
            folder=Path.cwd(),
            seconds=self.seconds or reducer.DEFAULT_SECONDS,
            progress=lambda best: machine.display.doing(f"Reduced to {count(best.lines, 'line')}"),
        )
        if reduction.stopped == "interrupt":
            raise KeyboardInterrupt
        if findings.small and explanation and explanation.switches:
            small = test if isinstance(test, ScriptTest) else ScriptTest(path=Path(SCRIPT))
            pasted = small.model_copy(
                update={"source": explanation.switches[0].workaround + reduction.script}
            )
            probed = machine.executor.observe(Probe(variant=bad, test=pasted, target=target))
            findings.helps_small_script = probed.runs[0].outcome == "pass"


def _output_folder(out: Path, subject: Path) -> Path:
    """Checks --out before the work. Only the files of an earlier report are ever replaced."""
    out = out.expanduser().absolute()
    if not next(folder for folder in (out, *out.parents) if folder.exists()).is_dir():
        raise UsageError(f"--out needs a folder, and {out} can't be one.")
    is_ours = (out / ISSUE).is_file() and (out / ISSUE).read_bytes().rstrip().endswith(issue.FOOTER.encode())
    for file in filter(Path.exists, (out / ISSUE, out / SCRIPT)):
        if not is_ours or file.resolve() == subject.resolve():
            raise UsageError(f"The report would replace {file}. Choose another folder with --out.")
    return out


def _finish(findings: Findings, out: Path, *, as_json: bool) -> None:
    files: dict[str, str | None] = {"issue": None, "script": None}
    if findings.fails:
        out.mkdir(parents=True, exist_ok=True)
        replace_text(out / ISSUE, issue.markdown(findings))
        files["issue"] = str(out / ISSUE)
        if findings.test.kind == "script" or findings.small:
            replace_text(out / SCRIPT, findings.script)
            files["script"] = str(out / SCRIPT)
        else:
            (out / SCRIPT).unlink(missing_ok=True)  # An earlier report's.
    if as_json:
        print_json(files | issue.document(findings))
    if not findings.fails:
        typer.echo(f"\n{_why_not(findings)}\n\nNo issue was written.", err=True)
        raise typer.Exit(EXIT_UNABLE)
    if not as_json:
        written = " and ".join(filter(None, files.values()))
        typer.echo(f"\n{issue.title(findings)}\n\nWrote {written}. Nothing was posted.")


def _why_not(findings: Findings) -> str:
    if isinstance(found := findings.bisection, Bisection):
        return bisection_words.terminal(found.request, found.result, found.options)
    explanation = findings.explanation
    if isinstance(explanation, str):
        return explanation
    advice = [PASSES_AT_BAD] * (found == NOT_AT_BAD and explanation.verdict == "passes")
    return "\n\n".join([explain_words.terminal(explanation), *advice])
