"""The cost of a case in a catalogue run, beside a process for each case. Compile caches are cold for both.

    python benchmarks/case_cost.py --target interpreter
    python benchmarks/case_cost.py --target cuda --python /path/to/python

The catalogue's side is the whole `oddlane run` command, from start to exit. The peer is what one would do
without a harness: start Python for each case in turn. It takes seconds a case, so only a sample is timed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from oddlane.bot.settings.load import load
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.environments.provider import Provider
from oddlane.jobs.environments.staging import STAGED, stage
from oddlane.jobs.environments.variables import compile_caches
from oddlane.jobs.suite.matrix import environment_for
from oddlane.jobs.suite.run import plan

# All of a case's trials and nothing else: no control, no preloading.
ONE_CASE = f"""
import contextlib, sys
from {STAGED}.harness.steps import Steps

steps = Steps()
steps.prepare(sys.argv[1], sys.argv[1], {{}}, {{}}, [])
choices = steps.load(sys.argv[2])
for backend in steps.target.backends():
    for choice in range(len(choices)):
        with contextlib.suppress(Exception):
            steps.check(backend, choice)
"""


def catalogue_run(target: str, python: Path | None) -> tuple[float, dict]:
    command = [
        sys.executable,
        "-c",
        "from oddlane.bot.cli.app import main; main()",
        "run",
        "--json",
        "--target",
        target,
    ]
    started = time.monotonic()
    ended = subprocess.run(
        [*command, *(["--python", python] if python else [])], capture_output=True, text=True
    )
    if ended.returncode not in (0, 1):
        sys.exit(f"The catalogue could not run on {target}:\n{ended.stderr}{ended.stdout[-2000:]}")
    return time.monotonic() - started, json.loads(ended.stdout)


def own_process(environment: Environment, target: str, case_file: Path) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        path = [*environment.python_path, stage(Path(scratch)), os.environ.get("PYTHONPATH")]
        variables = {
            "PYTHONPATH": os.pathsep.join(map(str, filter(None, path))),
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        variables |= compile_caches(Path(scratch)) | {"TMPDIR": scratch}
        started = time.monotonic()
        command = [environment.python, "-c", ONE_CASE, target, case_file]
        subprocess.run(command, env=os.environ | variables, cwd=scratch, capture_output=True, check=True)
        return time.monotonic() - started


def row(target: str, python: Path | None, sample_size: int) -> tuple[str, dict[str, str]]:
    settings = load()
    catalogue = settings.file.catalogue.catalogue()
    with Provider(settings.home) as provider:
        environment = environment_for(provider, catalogue, plan(catalogue, (), [target]), (), python)
        seconds, report = catalogue_run(target, python)
        judged = [result["case"] for result in report["results"] if result["outcome"] in ("pass", "fail")]
        sample = dict.fromkeys(
            judged[len(judged) * (2 * n + 1) // (2 * sample_size)] for n in range(sample_size)
        )
        alone = statistics.mean(
            own_process(environment, target, catalogue.case(case).path) for case in sample
        )
    each = seconds / len(judged)
    cells = [target, len(judged), f"{seconds:.1f} s", f"{each:.2f} s", f"{alone:.2f} s (of {len(sample)})"]
    return f"| {' | '.join(map(str, cells))} | {alone / each:.1f} |", report["environment"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--target", action="append", help="a built-in target; the interpreter by default")
    parser.add_argument("--python", type=Path, help="the base environment")
    parser.add_argument(
        "--sample", type=int, default=5, help="how many cases to time in processes of their own"
    )
    options = parser.parse_args()
    print("| target | cases | catalogue run | a case in it | a process per case | times cheaper |")
    print("|---|---|---|---|---|---|")
    for target in options.target or ["interpreter"]:
        line, environment = row(target, options.python, options.sample)
        print(line, flush=True)
    facts = ", ".join(f"{name} {value}" for name, value in environment.items())
    print(f"\n{len(os.sched_getaffinity(0))} cores; {facts}")


if __name__ == "__main__":
    main()
