"""The time of a whole `oddlane bisect`, as a ratio to one plain run of its script on the CPU.

    python benchmarks/bisect_speed.py PATH_OF_A_TRITON_CLONE [overlays] [patches] [torch]

The wheels are installed first, and not timed. Overlays, index listings and compile caches are cold, for the
plain run too. The torch search has no history, so it ends at the two releases.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from oddlane.jobs.environments.provider import Provider
from oddlane.jobs.environments.variables import compile_caches
from oddlane.jobs.home import Home
from oddlane.jobs.model import Variant, Wheel
from oddlane.jobs.projects import BUILT_IN

SCRIPTS = Path(__file__).resolve().with_name("speed_scripts")
PLAIN_RUNS = 3


@dataclass(frozen=True)
class Search:
    project: str
    good: str
    bad: str
    script: str
    target: str


SEARCHES = {
    "overlays": Search("triton", "3.3.1", "3.4.0", "sort.py", "interpreter"),
    "patches": Search("triton", "3.5.1", "3.6.0", "flag.py", "interpreter"),
    "torch": Search("torch", "2.13.0", "2.14.0", "addmm.py", "inductor"),
}


def timed(command: list[str | Path], folder: Path, variables: dict[str, str]) -> tuple[float, float, str]:
    """Gives the wall time, the CPU time of all its processes, and the output."""
    used, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.monotonic()
    ended = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
    return time.monotonic() - started, cpu, ended.stdout or ended.stderr


def plain_run(search: Search, home: Path) -> tuple[float, float]:
    """Installs both ends, and gives the median wall and CPU time of the script on the bad one."""
    with Provider(Home.at(home)) as provider:
        for version in (search.good, search.bad):
            wheel = Wheel(project=BUILT_IN[search.project], version=version)
            environment = provider.provide(Variant(sources=(wheel,)), search.target)
    variables = {"PYTHONPATH": os.pathsep.join(map(str, environment.python_path)), "TRITON_INTERPRET": "1"}
    times = []
    for _ in range(PLAIN_RUNS):
        with tempfile.TemporaryDirectory() as name:
            command: list[str | Path] = [environment.python, SCRIPTS / search.script]
            wall, cpu, said = timed(command, Path(name), variables | compile_caches(Path(name)))
        assert "Traceback" in said, said
        times.append((wall, cpu))
    return statistics.median(wall for wall, _ in times), statistics.median(cpu for _, cpu in times)


def bisection(search: Search, home: Path, clone: Path) -> tuple[float, float, str]:
    for cold in ("overlays", "listings"):
        shutil.rmtree(home / "cache" / cold, ignore_errors=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if search.project == "torch":
            subprocess.run(["git", "init", "--quiet", clone := folder / "no-history"], check=True)
        table = f'[projects.{search.project}]\nclone = "{clone}"\nnightly_index = ""\n'
        (folder / "oddlane.toml").write_text(table)
        command: list[str | Path] = [
            *(Path(sys.executable).with_name("oddlane"), "bisect", SCRIPTS / search.script),
            *("--project", search.project, "--good", search.good, "--bad", search.bad),
            *(
                "--target",
                search.target,
                "--config",
                "oddlane.toml",
                "--max-builds",
                "0",
                "--fresh",
                "--json",
            ),
        ]
        wall, cpu, said = timed(command, folder, {"ODDLANE_HOME": str(home)})
    result = json.loads(said)
    assert result["changes"], said
    change = result["changes"][-1]
    found = change["culprit"]["commit"][:10] if change["culprit"] else change["path"][-1]["after"]
    return wall, cpu, f"{result['verdict']} {found}, {result['runs']} runs"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clone", type=Path)
    parser.add_argument("searches", nargs="*", default=[*SEARCHES], metavar="|".join(SEARCHES))
    parser.add_argument("--home", type=Path, default=platformdirs.user_cache_path("oddlane-benchmark"))
    options = parser.parse_args()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    print("| search | result | time | plain run | ratio | CPU time | ratio of CPU times |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name in options.searches:
        plain_wall, plain_cpu = plain_run(SEARCHES[name], options.home.resolve())
        wall, cpu, result = bisection(SEARCHES[name], options.home.resolve(), options.clone.resolve())
        times = f"{wall:.1f} s | {plain_wall:.2f} s | {wall / plain_wall:.1f} | {cpu:.1f} s"
        print(f"| {name} | {result} | {times} | {cpu / plain_cpu:.1f} |", flush=True)


if __name__ == "__main__":
    main()
