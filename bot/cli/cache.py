"""`oddlane cache`."""

from enum import StrEnum
from typing import Annotated

import typer
from rich.console import Console

from oddlane.bot.cli.options import Config, Json, print_json, settings_for, subcommand
from oddlane.bot.reports import cache as report
from oddlane.bot.settings.cache import parse_size
from oddlane.jobs.environments import pruning
from oddlane.jobs.errors import UsageError

app = subcommand()


class Action(StrEnum):
    LIST = "list"
    PRUNE = "prune"


@app.command()
def cache(
    context: typer.Context,
    action: Annotated[Action, typer.Argument(case_sensitive=False, metavar="[list|prune]")] = Action.LIST,
    to: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Prune to this size, such as 10GB, not to the limit.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Prune all that is not in use.")] = False,
    failures: Annotated[
        bool, typer.Option("--failures", help="Forget failed builds, so that they are tried again.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be removed.")] = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """List the kept wheels, builds and clones, or prune those that were used longest ago."""
    settings = settings_for(context, config)
    root, limit = settings.home.cache, settings.file.cache.limit
    if action is Action.LIST:
        if to is not None or everything or failures or dry_run:
            raise UsageError("--to, --all, --failures and --dry-run belong to `oddlane cache prune`.")
        found = pruning.contents(root)
        document, text = report.listing_document(root, found, limit), report.listing(root, found, limit)
    else:
        goal = _goal(to, limit, everything=everything, failures=failures)
        pruned = pruning.prune(
            root, goal, also=lambda usage: everything or (failures and usage.failed), dry_run=dry_run
        )
        document = report.pruning_document(root, pruned, limit, dry_run=dry_run)
        text = report.pruning(pruned, goal, dry_run=dry_run)
    if as_json:
        print_json(document)
    else:
        Console(highlight=False).print(text)


def _goal(to: str | None, limit: int, *, everything: bool, failures: bool) -> int | None:
    """Returns the size to prune to. None for `--failures` alone, which removes nothing else."""
    if to is None:
        return 0 if everything else None if failures else limit
    if everything:
        raise UsageError("Give --to or --all, not both.")
    try:
        return parse_size(to)
    except ValueError as error:
        raise UsageError(f"--to: {error}.") from None
