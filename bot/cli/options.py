"""Options and output that several subcommands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from oddlane.bot.settings.load import load
from oddlane.bot.settings.model import Settings
from oddlane.jobs.errors import UsageError

Config = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="A TOML settings file.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document, and nothing else, on stdout.")]
Python = Annotated[
    Path | None,
    typer.Option("--python", metavar="PATH", help="Your own environment, as the base. It is never changed."),
]
With = Annotated[
    list[str] | None,
    typer.Option("--with", metavar="NAME==VERSION", help="A release to install over the base."),
]
Only = Annotated[
    list[str] | None, typer.Option("--only", metavar="KIND", help="Look only for this kind of finding.")
]
Large = Annotated[
    bool, typer.Option("--large", help="Also find 32-bit offsets that would overflow on a large tensor.")
]
Aim = Annotated[
    str | None,
    typer.Option("--finding", metavar="ID", help="Check for one finding: its fingerprint, or its kernel."),
]


def subcommand() -> typer.Typer:
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def settings_for(context: typer.Context, config: Path | None) -> Settings:
    """Loads the settings. `--config` may come before the subcommand or after it."""
    return load(config or (Path(context.obj) if context.obj else None))


def require_file(option: str, file: Path | None) -> None:
    """Refuses an output path that can't be written. Call it before the work, which a typo would waste."""
    if file and (file.is_dir() or not file.parent.is_dir()):
        raise UsageError(f"{option} needs a file in a folder that exists, and {file} is not one.")


def print_json(document: dict[str, Any]) -> None:
    typer.echo(json.dumps({"schema": 1, **document}, indent=2))
