"""The ladder: from releases down to one commit, as a function of stored observations.

`ladder.next_step` climbs down from the top each time it is called. Where it needs a run that the records
lack, `inquiry` stops it and says which probes are wanted. So the rungs read as plain code, and the search
goes on alike after a crash, in one process (`local`) or across a fleet.

    wheels    releases and prebuilt wheels, and which of two upgraded packages did it
    commits   overlays or builds along a git history, with its branches, merges and reverts
    patches   one commit's diff on a wheel, where overlays can't import
    pins      on into the project that the culprit pinned

A rung counts only if it shows the same failure as the one above, the same way round.
"""
