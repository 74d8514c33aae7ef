"""The entry point. A subcommand's module is imported only when it runs, so that `--help` is quick."""

import importlib
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from oddlane.jobs.errors import OddlaneError, UsageError, explained

# Each name is a module in this package with a Typer called `app`.
COMMANDS = {
    "cases": "List the catalogue's cases.",
    "run": "Run cases on this machine, or on chosen releases.",
    "check": "Find undefined lanes and stray accesses in your own kernels.",
    "fuzz": "Generate programs, and find faults that no case covers.",
    "bisect": "Find the release and the commit where a result changed.",
    "explain": "Find the layer and the pass of a failure, and a workaround.",
    "reduce": "Shrink a script while it fails in the same way.",
    "report": "Explain, reduce and bisect, and write an issue that is ready to file.",
    "cache": "List or prune the kept environments and builds.",
    "nightly": "Do one nightly run, now.",
    "serve": "Serve the webhook, the pages and the metrics.",
    "worker": "Take tasks from the queues.",
    "beat": "Start the periodic tasks on time.",
    "action": "Handle one event inside a GitHub Actions job.",
    "doctor": "Say what works on this machine, and how to fix the rest.",
}
EXIT_USAGE = 2
EXIT_UNABLE = 3


class LazyGroup(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for name, summary in COMMANDS.items():
            self.commands[name] = TyperCommand(name, help=summary)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, listed, rest = super().resolve_command(ctx, args)
        if listed is None:
            return name, listed, rest
        return name, typer.main.get_command(importlib.import_module(f"oddlane.bot.cli.{name}").app), rest


app = typer.Typer(cls=LazyGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"oddlane {version('oddlane')}")
        raise typer.Exit


@app.callback()
def oddlane(
    context: typer.Context,
    config: Annotated[str | None, typer.Option(metavar="FILE", help="A TOML settings file.")] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find the PyTorch or Triton commit that changed a masked lane, a NaN reduction or a stray index."""
    context.obj = config


def main() -> None:
    try:
        app(prog_name="oddlane")
    except (OddlaneError, OSError) as error:
        typer.echo(f"oddlane: {explained(error)}", err=True)
        sys.exit(EXIT_USAGE if isinstance(error, UsageError) else EXIT_UNABLE)
