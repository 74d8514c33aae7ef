"""`oddlane doctor`."""

import typer

from oddlane.bot.cli.options import Config, Json, print_json, settings_for, subcommand
from oddlane.bot.doctor import examine
from oddlane.bot.github.secrets import Secrets
from oddlane.bot.reports.doctor import lines
from oddlane.bot.reports.text import show

app = subcommand()


@app.command()
def doctor(context: typer.Context, as_json: Json = False, config: Config = None) -> None:
    """Say what works on this machine, and how to fix the rest. Exits 1 if something configured is broken."""
    settings = settings_for(context, config)
    hide = Secrets(settings.variables).hide
    found = [each.model_copy(update={"detail": hide(each.detail)}) for each in examine(settings)]
    healthy = all(each.state != "broken" for each in found)
    if as_json:
        print_json({"ok": healthy, "checks": [each.model_dump() for each in found]})
    else:
        show(lines(found))
    raise typer.Exit(0 if healthy else 1)
