"""oddlane beside `git bisect run`, on generated histories whose commits to blame are known.

    python -m benchmarks.histories [--histories 1000] [--real 0]

Both work on real git repositories. oddlane's builds and runs are simulated, except in the first `--real`
histories, which go through the command with real wheels, builds and runs. Exits 1 if oddlane misses a target.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.support import bisecting, generated
from tests.support.command import InProcess

LEAST_RIGHT = 0.85


def oddlane(story: generated.Story, folder: Path, real: bool) -> tuple[str, int]:
    if not real:
        simulation = bisecting.Simulation(story, folder)
        return bisecting.grade(story, simulation.bisect()), simulation.builds
    variables = {"ODDLANE_HOME": folder / "home", "XDG_CACHE_HOME": folder / "cache"}
    with bisecting.published(story, folder) as words:
        document = InProcess(folder / "work", **variables)(*words).json
    return bisecting.grade_json(story, document), document["builds"]


def git_bisect(story: generated.Story, folder: Path) -> tuple[str, int]:
    """Each commit is built cleanly, and no run sees another's files: the best case for git."""
    for node in story.nodes:
        (folder / node.id).write_text("125" if "native/broken" in node.files else "1" if node.faults else "0")
    script = (
        f"git bisect start --no-checkout {story.bad.id} {story.good.id} && "
        f"git bisect run sh -c 'read status < {folder}/$(git rev-parse BISECT_HEAD); exit $status'"
    )
    said = subprocess.run(script, shell=True, cwd=folder / "oddtoy", capture_output=True, text=True).stdout
    named = [line.split()[0] for line in said.splitlines() if line.endswith("is the first bad commit")]
    left = said.partition("could be any of:")[2].split()
    grade = generated.grade(story, named[0] if named else None, left) if named or left else "honest"
    return grade, said.count("running ")


def both(seed: int, real: bool) -> tuple[tuple[str, int], tuple[str, int]]:
    story = generated.generate(seed)
    with tempfile.TemporaryDirectory() as name:
        results = oddlane(story, Path(name), real), git_bisect(story, Path(name))
    if results[0][0] != "right":
        print(f"Seed {seed}: {results[0][0]}", file=sys.stderr, flush=True)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--histories", type=int, default=1000)
    parser.add_argument("--real", type=int, default=0)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    os.environ["LC_ALL"] = "C"
    counts = {"oddlane": Counter(), "git bisect run": Counter()}
    seeds = range(options.first_seed, options.first_seed + options.histories)
    with ProcessPoolExecutor(options.jobs) as pool:
        for results in pool.map(both, seeds, (number < options.real for number in range(len(seeds)))):
            for counted, (grade, builds) in zip(counts.values(), results, strict=True):
                counted.update({grade: 1, "builds": builds})
    print("| tool | the commit | a range that holds it, or can't tell | wrong | mean builds |")
    print("|---|---:|---:|---:|---:|")
    for tool, counted in counts.items():
        builds = counted["builds"] / options.histories
        print(f"| {tool} | {counted['right']} | {counted['honest']} | {counted['wrong']} | {builds:.1f} |")
    if counts["oddlane"]["wrong"] or counts["oddlane"]["right"] < LEAST_RIGHT * options.histories:
        sys.exit("oddlane missed a target.")


if __name__ == "__main__":
    main()
