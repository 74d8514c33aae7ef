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
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence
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
    came_in: dict[Path, str] = {}
    failures: dict[Path, Run] = {}
    later = ""
    for release in sorted(releases, key=Version, reverse=True):
        variant = Variant(sources=(Wheel(project=project, version=release),))
        for script in list(scripts):
            test = ScriptTest(path=script.absolute())
            (run,) = executor.observe(Probe(variant=variant, test=test, target=script.parent.name)).runs
            print(release, script.name, run.outcome, run.detail[:80].partition("\n")[0], flush=True)
            if run.outcome == "unsupported" and not later:
                sys.exit(f"{script} can't run on {release}: {run.detail}")
            if run.outcome == "fail" and run.signature == failures.setdefault(script, run).signature:
                came_in[script] = f"In {project.name} {release} or earlier"
                continue
            scripts.remove(script)
            if run.outcome == "pass" and later:
                came_in[script] = f"After {project.name} {release}, by {later}"
        later = release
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
