"""`oddlane bisect`."""

import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from oddlane.bot import requests
from oddlane.bot.cli.options import (
    Aim,
    Config,
    Json,
    Large,
    Only,
    Python,
    With,
    print_json,
    settings_for,
    subcommand,
)
from oddlane.bot.cli.progress import Display
from oddlane.bot.cli.subjects import checked, subject_named
from oddlane.bot.cli.watching import TerminalWatcher
from oddlane.bot.reports import bisection as report
from oddlane.bot.reports.bisection.naming import replay
from oddlane.bot.settings.model import Settings
from oddlane.jobs.bisect.lookups import Lookups
from oddlane.jobs.bisect.request import BY, Budget, End, Request, by_named
from oddlane.jobs.bisect.result import Note, Result
from oddlane.jobs.errors import UnableError, UnusableRevisionError, UsageError
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.history.clones import is_url, without_credentials
from oddlane.jobs.history.index import Index
from oddlane.jobs.history.releases import wheel_named
from oddlane.jobs.local import Effort, LocalSearch, open_store, resolve, unable, with_kernels_if_any
from oddlane.jobs.projects import Project
from oddlane.jobs.sandbox.process import CancelledError, Launcher, Limits

EXIT_STATUS = {"found": 0, "range": 1, "no-change": 1, "flaky": 1, "unable": 3}
TIMEOUT_SECONDS = 600

app = subcommand()


class StopAt(StrEnum):
    release = "release"
    nightly = "nightly"
    commit = "commit"


class SplitAtDashes(TyperCommand):
    """The parser would drop the `--` that tells a command from a SUBJECT."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["after dashes"] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])


@app.command(cls=SplitAtDashes)
def bisect(
    context: typer.Context,
    good: Annotated[str, typer.Option(metavar="REV", help="A release, a nightly's date or a git revision.")],
    bad: Annotated[str, typer.Option(metavar="REV", help="The other end.")],
    subject: Annotated[
        str | None,
        typer.Argument(help="A case, a script, a notebook, an issue's Markdown or a pytest node id."),
    ] = None,
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="triton, torch or a configured name.")
    ] = None,
    repo: Annotated[str | None, typer.Option(metavar="PATH_OR_URL", help="Where the history is.")] = None,
    stop_at: Annotated[StopAt, typer.Option(case_sensitive=False, help="How far to narrow.")] = StopAt.commit,
    by: Annotated[
        str | None, typer.Option(metavar="WHAT", help=f"Compare {', '.join(BY)} or metric:NAME.")
    ] = None,
    hint: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A pass or a file whose commits to try first.")
    ] = None,
    find_all: Annotated[bool, typer.Option("--all", help="Report every change, fixes too.")] = False,
    target: Annotated[str | None, typer.Option(metavar="T", help="cuda, interpreter, inductor, ...")] = None,
    build: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Installs into $ODDLANE_PREFIX.")
    ] = None,
    in_checkout: Annotated[bool, typer.Option("--in-checkout", help="Run in the commit's checkout.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Wrong means a finding of `oddlane check`.")] = False,
    finding: Aim = None,
    only: Only = None,
    large: Large = False,
    jobs: Annotated[
        int, typer.Option(min=1, max=64, metavar="N", help="Probe so many revisions at once.")
    ] = 1,
    fresh: Annotated[bool, typer.Option("--fresh", help="Discard an unfinished search.")] = False,
    with_: With = None,
    max_builds: Annotated[
        int, typer.Option(min=0, metavar="N", help="The budget of builds.")
    ] = Budget().builds,
    max_runs: Annotated[int, typer.Option(min=1, metavar="N", help="The budget of runs.")] = Budget().runs,
    max_minutes: Annotated[float | None, typer.Option(min=0, metavar="N", help="The budget of time.")] = None,
    timeout: Annotated[
        float, typer.Option(min=0.1, metavar="SECONDS", help="A longer run is a hang.")
    ] = TIMEOUT_SECONDS,
    yes: Annotated[bool, typer.Option("--yes", help="Start long builds without asking.")] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the report as a comment.")] = False,
    python: Python = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Find where SUBJECT, or a command given after `--`, changed its result.

    It exits 0 for right, 125 for "can't tell here", and anything else for wrong.
    """
    settings = settings_for(context, config)
    catalogue = settings.file.catalogue.catalogue()
    chosen = project_named(settings, project, repo, build)
    subject = subject and _configured_script(settings, chosen, subject)
    named = subject_named(subject, context.meta["after dashes"], catalogue, in_checkout=in_checkout)
    check = check or large or bool(only) or finding is not None
    request = requests.bisection(
        settings,
        chosen,
        checked(named, only or (), large, finding) if check else named,
        good=End(level="commit", revision=good.strip()),
        bad=End(level="commit", revision=bad.strip()),
        target=target,
        by=None if by is None else by_named(by),
        hints=tuple(hint or ()),
        stop_at=stop_at.value,
        find_all=find_all,
        python=python,
        folder=Path.cwd(),
        in_checkout=in_checkout,
        budget=Budget(builds=max_builds, runs=max_runs, seconds=max_minutes and max_minutes * 60),
    )
    if request.figure and jobs > 1:
        raise UsageError(f"--by {request.by} can't take --jobs: runs made at once would disturb each other.")
    call = Call(settings, request, Effort(), is_configured=project is not None or not repo)
    result = call.search(with_ or [], timeout=timeout, jobs=jobs, fresh=fresh, ask=not yes)
    given = {
        "--project": repo and project,
        "--repo": repo and without_credentials(repo),
        "--build": build,
        "--python": python,
        "--config": config or context.obj,
        "--timeout": timeout != TIMEOUT_SECONDS and f"{timeout:g}",
    }
    options = [word for flag, value in given.items() if value for word in (flag, str(value))]
    if as_json:
        work = call.effort
        print_json(
            report.document(result, builds=work.builds, runs=work.runs, replay=replay(call.request, options))
        )
    # Beside JSON, a person is still told why there is no answer.
    if not as_json or result.verdict != "found":
        text = (report.markdown if markdown else report.terminal)(call.request, result, options)
        typer.echo(err=True)
        typer.echo(text, err=as_json)
    raise typer.Exit(EXIT_STATUS[result.verdict])


@dataclass
class Call:
    settings: Settings
    request: Request
    """Until the search begins, its ends are as they were typed."""
    effort: Effort
    is_configured: bool
    """The settings describe the project. Otherwise there is only its repository."""

    def search(self, held: list[str], *, timeout: float, jobs: int, fresh: bool, ask: bool) -> Result:
        settings, catalogue = self.settings, self.settings.file.catalogue.catalogue()
        launcher, limits = Launcher(), Limits(seconds=timeout)
        try:
            with (
                Display() as display,
                Executor(
                    settings.home,
                    launcher,
                    catalogue=catalogue,
                    limits=limits,
                    folder=Path.cwd(),
                    doing=display.doing,
                    build_seconds=settings.file.cache.build_minutes * 60,
                ) as executor,
                launcher,
                launcher.cancelling_after(self.request.budget.seconds),
            ):
                if not self.is_configured:
                    self.request = with_kernels_if_any(self.request, executor.provider)
                base = executor.provider.base(self.request.python, self.request.project.kernels)
                store = open_store(settings.database_url)
                lookups = Lookups(executor.provider, Index(settings.home.cache, base.minor_version))
                wheels = tuple(wheel_named(lookups.index, settings.projects, each) for each in held)
                self.request, key = resolve(
                    self.request.model_copy(update={"held": wheels}), executor, lookups, display.say
                )
                watcher = TerminalWatcher(self.request, display, executor.provider.builder, ask=ask)
                search = LocalSearch(self.request, executor, lookups, store.result(), watcher)
                self.effort = search.effort
                return search.run(f"{key}-{timeout:g}", fresh=fresh, jobs=jobs)
        except (UnableError, UnusableRevisionError, OSError) as error:
            return unable(error)
        except CancelledError:
            return Result(verdict="unable", notes=(Note(kind="budget", detail="time"),))
        except KeyboardInterrupt:
            typer.echo("Stopped. The same command goes on from here.", err=True)
            raise


def _configured_script(settings: Settings, project: Project, typed: str) -> str:
    """Finds one of the project's `scripts` by its file name, which is how the bot's reports name it."""
    table = settings.file.projects.get(project.name)
    path = table.scripts_by_name.get(typed) if table else None
    return str(path) if path and not Path(typed).exists() else typed


def project_named(settings: Settings, name: str | None, repo: str | None, build: str | None) -> Project:
    if repo is not None and (not repo.strip() or repo.startswith("-")):
        raise UsageError(f"--repo takes a path or a URL, not {repo!r}.")
    clone = repo and (
        repo.strip() if is_url(repo) and not Path(repo).exists() else str(Path(repo).expanduser().resolve())
    )
    if name is None and clone:
        project = Project(name=re.split(r"[/:]", clone.rstrip("/").removesuffix(".git").rstrip("/"))[-1])
    else:
        project = settings.project(name or "triton")
    on_github = re.fullmatch(r".*github\.com[/:]([\w.-]+/[\w.-]+?)(\.git)?/?", clone or "")
    given = {"clone": clone, "build": build, "web": on_github and f"https://github.com/{on_github[1]}"}
    return project.model_copy(update={key: value for key, value in given.items() if value})
