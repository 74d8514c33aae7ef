"""The search beside `git bisect` and git_bayesect, on simulated subjects.

    uv run --with git_bayesect python -m benchmarks.search [--trials 1000]

Each trial draws a culprit among 512 commits. oddlane has one runner and its default budgets. git_bayesect is
the real package, driven as its `run` command drives it. `git bisect` is a model of its choice of commit,
which is checked against the real program before anything is measured. Exits 1 if oddlane misses a target.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from random import Random
from statistics import mean

import numpy as np
from git_bayesect import Bisector

from oddlane.jobs.search import DEFAULT_BUDGET, Checking
from tests.support.history import History
from tests.support.simulation import FAIL, PASS, simulate

SIZE = 512
BAYESECT_CONFIDENCE = 0.95
BAYESECT_RUNS = 500
"""It has no budget of its own, and no way to say that no commit is to blame."""


@dataclass(frozen=True)
class Fails:
    """Runs the subject at one commit."""

    random: Random
    row: "Row"
    culprit: int

    def __call__(self, index: int) -> bool:
        return self.random.random() < (self.row.before if index < self.culprit else self.row.after)


@dataclass(frozen=True)
class Row:
    before: float
    after: float
    least_right: float
    most_wrong: float
    most_mean_builds: float
    most_runs: float = float("inf")


ROWS = (
    Row(0.0, 1.0, least_right=1.0, most_wrong=0.0, most_mean_builds=13, most_runs=32),
    Row(0.0, 0.3, least_right=0.99, most_wrong=0.005, most_mean_builds=14),
    Row(0.05, 0.6, least_right=0.99, most_wrong=0.005, most_mean_builds=14),
    Row(0.2, 0.2, least_right=0.995, most_wrong=0.005, most_mean_builds=2.5),
)


@dataclass(frozen=True)
class Answer:
    blamed: int | None
    builds: int
    runs: int
    says_no_culprit: bool = False


def oddlane(fails: Fails) -> Answer:
    search = simulate(SIZE, lambda index: FAIL if fails(index) else PASS)
    verdict = search.conclusion.verdict
    if verdict != "found":
        return Answer(None, search.builds, search.runs, verdict in ("flaky", "no-change"))
    # As `verify` does: the bad end without the suspect, and for a flaky subject new runs of all the rest.
    (flip,) = search.conclusion.flips
    undone = flip.before if fails.culprit == flip.after else SIZE - 1
    checked = {SIZE: (undone, False)}
    if not search.conclusion.deterministic:
        checked |= {SIZE + 1: (flip.before, False), SIZE + 2: (flip.after, True), SIZE + 3: (SIZE - 1, True)}
    runs = defaultdict(list, search.trials)
    while ask := (checking := Checking(runs, FAIL.signature)).next_runs([*checked], DEFAULT_BUDGET, ()):
        for number, count in ask.probes:
            runs[number] += [FAIL if fails(checked[number][0]) else PASS for _ in range(count)]
    holds = all(checking.belief.failing(number) == failing for number, (_, failing) in checked.items())
    return Answer(flip.after if holds else None, search.builds + 1, sum(map(len, runs.values())))


def git_bisect_probes(fails: Callable[[int], bool]) -> tuple[int, list[int]]:
    """The commit that git blames on a straight history, and those that it tries."""
    good, bad, tried = 0, SIZE - 1, []
    while bad - good > 1:
        # Of two commits that are equally near the middle, git takes the older; but of three, the newer.
        tried.append(good + 2 if bad - good == 3 else (good + bad) // 2)
        good, bad = (good, tried[-1]) if fails(tried[-1]) else (tried[-1], bad)
    return bad, tried


def git_bisect(fails: Fails) -> Answer:
    blamed, tried = git_bisect_probes(fails)
    return Answer(blamed, len(tried), len(tried))


def git_bayesect(fails: Fails) -> Answer:
    # Its index 0 is the newest commit.
    bisector, tried = Bisector(np.ones(SIZE)), []
    while len(tried) < BAYESECT_RUNS:
        tried.append(bisector.select())
        bisector.record(tried[-1], fails(SIZE - 1 - tried[-1]))
        if bisector.distribution.max() >= BAYESECT_CONFIDENCE:
            return Answer(SIZE - 1 - int(bisector.distribution.argmax()), len(set(tried)), len(tried))
    return Answer(None, len(set(tried)), len(tried))


def check_the_model_of_git(samples: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        history = History(Path(folder, "history"))
        stream = "".join(
            f"commit refs/heads/main\ncommitter T <t@t> {n} +0000\ndata 0\n" for n in range(SIZE)
        )
        subprocess.run(["git", "fast-import", "--quiet"], cwd=history.path, input=stream.encode(), check=True)
        commits = history.git("rev-list", "--reverse", "main").split()
        for seed in range(samples):
            random = Random(seed)
            fails = [random.random() < seed / (samples - 1) for _ in range(SIZE)]
            said, tried = history.git("bisect", "start", "--no-checkout", commits[-1], commits[0]), []
            while "is the first bad commit" not in said:
                tried.append(commits.index(history.git("rev-parse", "BISECT_HEAD")))
                said = history.git("bisect", "bad" if fails[tried[-1]] else "good")
            if (commits.index(said.split()[0]), tried) != git_bisect_probes(fails.__getitem__):
                sys.exit(f"The model of git bisect is wrong: git tried {tried}.")


def trial(tool: Callable[[Fails], Answer], row: Row, seed: int) -> tuple[int | None, Answer]:
    """The true culprit, if there is one, and the tool's answer."""
    random = Random(f"{row.before} {row.after} {seed}")
    culprit = random.randrange(1, SIZE)
    answer = tool(Fails(random, row, culprit))
    return culprit if row.before != row.after else None, answer


def measure(name: str, tool: Callable[[Fails], Answer], row: Row, trials: int) -> bool:
    """Prints a line of the table, and says whether the row's targets were met."""
    results = [trial(tool, row, seed) for seed in range(trials)]
    right = mean(a.says_no_culprit if culprit is None else a.blamed == culprit for culprit, a in results)
    wrong = mean(answer.blamed not in (None, culprit) for culprit, answer in results)
    builds, runs = mean(answer.builds for _, answer in results), [answer.runs for _, answer in results]
    subject = (
        f"{row.before:.0%} everywhere" if row.before == row.after else f"{row.before:.0%} → {row.after:.0%}"
    )
    cells = (subject, name, f"{right:.1%}", f"{wrong:.1%}", f"{builds:.1f}", f"{mean(runs):.0f}", max(runs))
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    accurate = right >= row.least_right and wrong <= row.most_wrong
    return accurate and builds <= row.most_mean_builds and max(runs) <= row.most_runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    check_the_model_of_git(samples=30)
    # git_bayesect takes the logarithm of zero on purpose.
    np.seterr(divide="ignore", invalid="ignore")
    peers = {"git bisect": git_bisect, f"git_bayesect {version('git_bayesect')}": git_bayesect}
    print(f"{SIZE} commits, {trials} trials a row. git bisect does not build the two ends.\n")
    print(
        "| fails before → after | tool | right | wrong commit blamed | mean builds | mean runs | most runs |"
    )
    print("|---|---|---:|---:|---:|---:|---:|")
    met = []
    for row in ROWS:
        met.append(measure("oddlane", oddlane, row, trials))
        for name, peer in peers.items():
            measure(name, peer, row, trials)
    if not all(met):
        sys.exit("oddlane missed a target.")


if __name__ == "__main__":
    main()
