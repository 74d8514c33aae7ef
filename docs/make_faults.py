"""Makes docs/faults.md and docs/faults/: the fuzzer's findings that still fail on the newest releases.

    oddlane fuzz --with triton==3.9.0 --json > run.json
    python docs/make_faults.py [run.json]... --triton 3.8.0 3.9.0 --torch 2.13.0 2.16.0

It adds the scripts of those runs to docs/faults/, and deletes each script there that passes on the newest
release. One that fails alike on the oldest counts as that old. Any other is run on each release, back to one
on which it passes. No GPU is used.
"""

import argparse
import ast
import datetime
import json
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

from packaging.version import Version

from oddlane.bot.settings.load import load
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.model import Probe, Run, ScriptTest, Variant, Wheel
from oddlane.jobs.projects import TORCH, TRITON, Project

PAGE = Path(__file__).with_name("faults.md")
SCRIPTS = PAGE.with_suffix("")
WITHOUT_A_GPU = ("inductor", "interpreter", "ptx", "amdgcn")
INTRODUCTION = """\
# Live faults

What [`oddlane fuzz`](fuzzing.md) has found that still fails on {newest}. Each script needs no oddlane.
For `inductor`, "want" is eager's result, which can be the wrong one.

Made on {date} by `python docs/make_faults.py`, with no GPU. Releases tried: {tried}.
"Or earlier" means that no earlier release was tried, or that the one before fails in another way.
"""


def origins(
    executor: Executor, project: Project, releases: Sequence[str], scripts: list[Path]
) -> dict[Path, str]:
    """When each fault came in. A script that passes on the newest release is left out."""

    def run_on(release: str, scripts: list[Path]) -> dict[Path, Run]:
        variant = Variant(sources=(Wheel(project=project, version=release),))

        def run(script: Path) -> Run:
            test = ScriptTest(path=script.absolute())
            (seen,) = executor.observe(Probe(variant=variant, test=test, target=script.parent.name)).runs
            print(release, script.name, seen.outcome, seen.detail[:80].partition("\n")[0], flush=True)
            return seen

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return dict(zip(scripts, pool.map(run, scripts), strict=True))

    def is_alike(script: Path, seen: Run) -> bool:
        return seen.outcome == "fail" and seen.signature == now[script].signature

    newest, *between, oldest = sorted(releases, key=Version, reverse=True)
    now = run_on(newest, scripts)
    if unable := [script for script in scripts if now[script].outcome not in ("pass", "fail")]:
        sys.exit(f"{unable[0]} can't run on {newest}: {now[unable[0]].detail}")
    at_oldest = run_on(oldest, [script for script in scripts if now[script].outcome == "fail"])
    came_in = dict.fromkeys(at_oldest, f"In {project.name} {oldest} or earlier")
    newer = [script for script, seen in at_oldest.items() if not is_alike(script, seen)]
    for later, release in pairwise([newest, *between, oldest]):
        runs = at_oldest if release == oldest else run_on(release, newer)
        for script in [each for each in newer if not is_alike(each, runs[each])]:
            newer.remove(script)
            passes = runs[script].outcome == "pass"
            came_in[script] = (
                f"After {project.name} {release}, by {later}"
                if passes
                else f"In {project.name} {later} or earlier"
            )
    return came_in


def entry(script: Path) -> str:
    """An error needs no more than its name, which is made of its words."""
    lanes = re.search(r"got \S+, want \S*\w", ast.get_docstring(ast.parse(script.read_bytes())))
    name = f"{script.parent.name}/{script.stem.replace('_', '-')}"
    return f"- [{name}]({script.relative_to(PAGE.parent)}){f': {lanes[0]}' if lanes else ''}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", type=Path)
    parser.add_argument("--torch", nargs="+", required=True)
    parser.add_argument("--triton", nargs="+", required=True)
    asked = parser.parse_args()
    for run in asked.runs:
        for finding in json.loads(run.read_bytes())["findings"]:
            if finding["target"] in WITHOUT_A_GPU:
                (SCRIPTS / finding["target"]).mkdir(parents=True, exist_ok=True)
                shutil.copy(finding["file"], SCRIPTS / finding["target"])
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", SCRIPTS], check=True)

    scripts = sorted(SCRIPTS.glob("*/*.py"))
    graphs = [script for script in scripts if script.parent.name == "inductor"]
    kernels = [script for script in scripts if script not in graphs]
    with Executor(load(None).home) as executor:
        came_in = origins(executor, TORCH, asked.torch, graphs) | origins(
            executor, TRITON, asked.triton, kernels
        )
    sections = defaultdict(str)
    for script in scripts:
        if script in came_in:
            sections[came_in[script]] += entry(script)
        else:
            script.unlink()

    newest = f"torch {max(asked.torch, key=Version)} or Triton {max(asked.triton, key=Version)}"
    tried = f"torch {', '.join(asked.torch)}; Triton {', '.join(asked.triton)}"
    lists = "".join(f"\n## {heading}\n\n{entries}" for heading, entries in sorted(sections.items()))
    PAGE.write_text(INTRODUCTION.format(newest=newest, tried=tried, date=datetime.date.today()) + lists)


if __name__ == "__main__":
    main()
