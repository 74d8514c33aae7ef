"""Makes docs/faults.md and docs/faults/: the fuzzer's findings that still fail on the newest releases.

    oddlane fuzz --with triton==3.9.0 --json > run.json
    python docs/make_faults.py [run.json]... --triton 3.8.0 3.9.0 --torch 2.13.0 2.16.0

It adds the scripts of those runs to docs/faults/, and runs each script there on the releases, from the newest
back to one on which it passes. A script that passes on the newest is deleted. No GPU is used.
"""

import argparse
import ast
import datetime
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from packaging.version import Version

from oddlane.bot.settings.load import load
from oddlane.jobs.environments.provider import Provider
from oddlane.jobs.fuzz.workers import worker_variables
from oddlane.jobs.model import Variant, Wheel
from oddlane.jobs.projects import TORCH, TRITON

PAGE = Path(__file__).with_name("faults.md")
SCRIPTS = PAGE.with_suffix("")
INTRODUCTION = """\
# Live faults

What [`oddlane fuzz`](fuzzing.md) has found that still fails on {newest}. Each script needs no oddlane.

Made on {date} by `python docs/make_faults.py`, with no GPU. Releases tried: {tried}.
"Or earlier" means that no earlier release was tried, or that the one before fails in another way.

| script | what was seen | came in |
|---|---|---|
"""


def came_in(releases: Sequence[str], failure_on: Callable[[str], str]) -> str | None:
    """None if the newest release passes."""
    newest, *older = sorted(releases, key=Version, reverse=True)
    if not (failure := failure_on(newest)):
        return None
    first = newest
    for release in older:
        if not (earlier := failure_on(release)):
            return f"after {release}, by {first}"
        if earlier != failure:
            break
        first = release
    return f"{first} or earlier"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", type=Path)
    parser.add_argument("--torch", nargs="+", required=True)
    parser.add_argument("--triton", nargs="+", required=True)
    asked = parser.parse_args()
    for run in asked.runs:
        for finding in json.loads(run.read_bytes())["findings"]:
            if finding["target"] != "cuda":
                (SCRIPTS / finding["target"]).mkdir(parents=True, exist_ok=True)
                shutil.copy(finding["file"], SCRIPTS / finding["target"])

    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", SCRIPTS], check=True)

    rows = []
    with Provider(load(None).home, doing=print) as provider:

        @cache
        def environment(target: str, release: str):
            wheel = Wheel(project=TORCH if target == "inductor" else TRITON, version=release)
            return provider.provide(Variant(sources=(wheel,)), target)

        for script in sorted(SCRIPTS.glob("*/*.py")):
            target = script.parent.name
            project, releases = ("torch", asked.torch) if target == "inductor" else ("Triton", asked.triton)
            since = came_in(
                releases,
                lambda release, script=script: failure(script, environment(script.parent.name, release)),
            )
            print(script, since, flush=True)
            if since is None:
                script.unlink()
                continue
            seen = ast.get_docstring(ast.parse(script.read_bytes())).partition("Seen: ")[2]
            seen = seen.partition(" Run it with")[0].rstrip(".").replace("|", "\\|").replace("`", "'")
            name = f"{target}/{script.stem.replace('_', '-')}"
            rows.append(f"| [{name}](faults/{target}/{script.name}) | `{seen}` | {project} {since} |\n")

    newest = f"torch {max(asked.torch, key=Version)} or Triton {max(asked.triton, key=Version)}"
    tried = f"torch {', '.join(asked.torch)}; Triton {', '.join(asked.triton)}"
    PAGE.write_text(
        INTRODUCTION.format(newest=newest, tried=tried, date=datetime.date.today()) + "".join(rows)
    )


def failure(script: Path, environment) -> str:
    """The signal or the type of exception that the script ends with. Empty if it passes."""
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | worker_variables(environment, script.parent.name, Path(folder), Path(folder))
        ended = subprocess.run(
            [environment.python, script.absolute()],
            cwd=folder,
            env={name: value for name, value in variables.items() if value},
            capture_output=True,
            text=True,
        )
    if ended.returncode <= 0:
        return str(ended.returncode or "")
    after_traceback = ended.stderr.rpartition("Traceback (most recent call last):\n")[2].splitlines()
    return next((line.partition(":")[0] for line in after_traceback if line[:1].isalpha()), "failed")


if __name__ == "__main__":
    main()
