"""Pure decisions over one ordered line of revisions: runs in; the next probes or a conclusion out.

Index 0 is the older end and the last index is the newer. Nothing here reads a clock or a disk or draws a
random number, so a search resumes from its stored runs, and is tested by simulation:

    table = defaultdict(list)
    while isinstance(step := decide(size, table, budget=left), Ask):
        for index, runs in step.probes:
            table[index] += run(index, runs)

1. `ends` runs both ends until they plainly differ or plainly don't, and learns which failure counts.
2. `tallies` counts each revision's runs. A failure of another kind is neither good nor bad.
3. `belief` weighs the counts: how likely is each revision to be of the failing kind?
4. `narrowing` takes two settled revisions that differ, and probes between them (`placement` says where).
   It repeats runs until the new revision is settled too, since a run is cheap and a wrong turn costs builds.

No step is remembered: each call judges every revision afresh. So when the runs that should confirm a flip
contradict an earlier step, the search is simply back where that step went wrong. `checking` judges a few
given revisions by the same model.
"""

from oddlane.jobs.search.checking import Checking
from oddlane.jobs.search.decision import decide
from oddlane.jobs.search.interface import (
    DEFAULT_BUDGET,
    Ask,
    BudgetLeft,
    Conclusion,
    CountedRun,
    Flip,
    Reason,
)

__all__ = [
    "DEFAULT_BUDGET",
    "Ask",
    "BudgetLeft",
    "Checking",
    "Conclusion",
    "CountedRun",
    "Flip",
    "Reason",
    "decide",
]
