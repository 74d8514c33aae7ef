"""`oddlane cases`"""

from typing import Annotated

import typer

from oddlane.bot.cli.options import Config, Json, print_json, settings_for, subcommand
from oddlane.bot.reports.catalogue.terminal import case_list
from oddlane.bot.reports.text import show

app = subcommand()

Select = Annotated[
    list[str] | None, typer.Argument(metavar="[SELECT]...", help="Cases, families or globs. All by default.")
]


@app.command()
def cases(
    context: typer.Context, select: Select = None, as_json: Json = False, config: Config = None
) -> None:
    """List the catalogue's cases."""
    catalogue = settings_for(context, config).file.catalogue.catalogue()
    chosen = [(case, catalogue.targets_of(case)) for case in catalogue.select(select or ())]
    if not as_json:
        show(case_list(chosen))
        return
    listed = [
        {
            "id": case.id,
            "family": case.family,
            "kind": case.kind,
            "targets": targets,
            "summary": case.summary,
            "source": case.source,
            "file": str(case.path),
        }
        for case, targets in chosen
    ]
    print_json({"cases": listed})
