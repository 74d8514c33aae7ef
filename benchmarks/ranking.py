"""Where real native changes in Triton rank among their suspects, and the builds that the weights save.

    python -m benchmarks.ranking PATH_OF_A_TRITON_CLONE [--only SET]

It only reads the history: the builds are simulated, and leave out the two ends and the checks. Each range
runs between two releases' branch points. The clues are model-labelled, from the message of the commit that
fixed the change, and not from runs. The ranking was developed on `first` and `reverted`, and not on `second`.
"""

import argparse
import functools
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import mean, median

from oddlane.jobs.bisect.ranking import Clues, rank
from oddlane.jobs.environments.native import native_commits
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.projects import TRITON
from tests.support.simulation import FAIL, PASS, simulate

BRANCH_POINTS = ("152ef2deb", "523a1b235", "5389ed797", "cfc0a9d14", "85400f80b", "76e268973", "3bb23dde7")
"""Of 3.2 to 3.8."""
USUAL_WORDS = (
    *("arange", "assert_close", "cdiv", "constexpr", "empty", "float32", "jit", "language", "load"),
    *("program_id", "randn", "store", "testing", "torch", "triton", "zeros"),
)
"""Every subject gets these, since a real script uses many names that are no clue."""


def clues(target: str, *hints: str, uses: str = "", stops_in: str = "") -> Clues:
    message = stops_in and f"note: Pipeline failed while executing [`{stops_in}` on"
    return Clues(hints, message, (*USUAL_WORDS, *uses.split()), target)


SETS = {
    "first": {
        5625: clues("amdgcn", "block_pingpong", uses="dot"),
        7066: clues("cuda", "accelerate_matmul", uses="dot trans"),
        7558: clues("cuda"),
        7781: clues("cuda", "coalesce", "remove_layout_conversions"),
        7881: clues("cuda", "llvm"),
        7890: clues("cuda", uses="extra libdevice"),
        10362: clues("amdgcn", "annotate_buffer_op_split_safety"),
        10534: clues("amdgcn", stops_in="ConvertTritonAMDGPUToLLVM"),
    },
    "second": {
        5798: clues("cuda", uses="dot", stops_in="TritonGPUPipeline"),
        5924: clues("cuda", "accelerate_matmul", uses="dot join"),
        6002: clues("amdgcn", "convert_to_buffer_ops"),
        7638: clues("amdgcn", uses="dot", stops_in="TritonAMDGPUBlockPingpong"),
        7771: clues("cuda"),
        7809: clues("cuda", uses="dot"),
        7933: clues("cuda", stops_in="ConvertTritonGPUToLLVM"),
        8494: clues("cuda", uses="dot_scaled"),
        9074: clues("amdgcn", uses="dot", stops_in="TritonAMDGPUPipeline"),
        9192: clues("cuda", uses="sum"),
        9314: clues("cuda", "fence_insertion", uses="dot"),
        9511: clues("cuda", "remove_layout_conversions"),
        9561: clues("amdgcn", uses="dot"),
        10019: clues("amdgcn", uses="gather make_tensor_descriptor"),
        10081: clues("amdgcn", "block_pingpong", uses="dot"),
        10415: clues("cuda", uses="make_tensor_descriptor"),
    },
}


class History(Repository):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.raw = functools.cache(self.raw)
        self.ranges = [self.between(*ends) for ends in pairwise(BRANCH_POINTS)]

    def merged_as(self, pull_request: int) -> str:
        rows = self.text("log", "--format=%H %s", f"{BRANCH_POINTS[0]}..{BRANCH_POINTS[-1]}").split("\n")
        return next(row.split()[0] for row in rows if row.endswith(f"(#{pull_request})"))

    def reverted(self) -> dict[str, Clues]:
        """The native commits that were reverted, with no clue but the vendor that their title names."""
        ends = BRANCH_POINTS[0], BRANCH_POINTS[-1]
        labelled = {self.merged_as(number) for changes in SETS.values() for number in changes}
        found = {*self.reverts(*ends)} & {*native_commits(self, TRITON, *ends)} - labelled
        subjects = {commit: self.commit(commit).subject for commit in sorted(found)}
        return {commit: clues("amdgcn" if "AMD" in its else "cuda") for commit, its in subjects.items()}

    def measure(self, culprit: str, given: Clues) -> tuple[int, int, int, int]:
        """The size of its range, its rank with ties against it, and the builds with and without weights."""
        commits = next(each for each in self.ranges if culprit in each)
        weights = [each.weight for each in rank(self, TRITON, commits, given).values()]
        at = commits.index(culprit)
        place = sum(weight >= weights[at] for weight in weights)
        return len(commits), place, builds(len(commits), at, [0, *weights]), builds(len(commits), at, [])


def builds(commits: int, culprit: int, weights: list[float]) -> int:
    search = simulate(commits + 1, lambda at: FAIL if at > culprit else PASS, weights=weights)
    assert search.flips == [(culprit, culprit + 1, "regressed")]
    return search.builds - 2


def summary(name: str, rows: list[tuple[int, int, int, int]]) -> str:
    _, ranks, weighted, even = zip(*rows, strict=True)
    worst = max(one - other for one, other in zip(weighted, even, strict=True))
    return (
        f"| {name} | {len(rows)} | {sum(each <= 10 for each in ranks)} | {median(ranks):g} "
        f"| {mean(weighted):.1f} | {mean(even):.1f} | {worst:+} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--only", choices=[*SETS, "reverted"], action="append")
    options = parser.parse_args()
    history, summaries = History(options.clone), []
    print("| set | pull request | commits | rank | builds | unweighted |\n|---|---|--:|--:|--:|--:|")
    for name in options.only or [*SETS, "reverted"]:
        if name == "reverted":
            summaries.append(summary(name, [history.measure(*each) for each in history.reverted().items()]))
            continue
        rows, misled = [], []
        for number, given in SETS[name].items():
            rows.append(history.measure(culprit := history.merged_as(number), given))
            misled.append(history.measure(culprit, replace(given, hints=("loop_unroll",), message="")))
            print("|", " | ".join(map(str, (name, number, *rows[-1]))), "|", flush=True)
        summaries += [summary(name, rows), summary(f"{name}, with a wrong hint", misled)]
    print("\n| set | changes | in the top ten | median rank | mean builds | unweighted | worst |")
    print("|---|--:|--:|--:|--:|--:|--:|", *summaries, sep="\n")


if __name__ == "__main__":
    main()
