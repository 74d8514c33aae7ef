"""Pure decisions over one ordered line of revisions: trials in; the next probes or a conclusion out.

Index 0 is `--good` and the last index is `--bad`. Nothing here reads a clock, a disk or a die, so a search
resumes from its stored trials, and is tested by simulation:

    trials = defaultdict(list)
    while isinstance(step := decide(size, trials, allowance=left), Ask):
        for index, runs in step.probes:
            trials[index] += run(index, runs)

1. `ends` runs both ends until they plainly differ or plainly don't, and learns which failure to hunt.
2. `evidence` counts each revision's runs. A failure of another kind is no answer, and never a bad one.
3. `belief` weighs the counts: how likely is each revision to be of the failing kind?
4. `narrowing` takes two settled revisions that differ, and probes between them (`placement` says where).
   It repeats runs until the new revision is settled too, since a run is cheap and a wrong turn costs builds.

`checking` judges a few given revisions by the same model.

No step is remembered: each call judges every revision afresh. So when the runs that should confirm a culprit
contradict an earlier step, the search is simply back where that step went wrong.
"""

from oddlane.jobs.search.checking import Checking
from oddlane.jobs.search.decision import decide
from oddlane.jobs.search.values import DEFAULT_ALLOWANCE, Allowance, Ask, Conclusion, Flip, Reason, Trial

__all__ = [
    "DEFAULT_ALLOWANCE",
    "Allowance",
    "Ask",
    "Checking",
    "Conclusion",
    "Flip",
    "Reason",
    "Trial",
    "decide",
]
