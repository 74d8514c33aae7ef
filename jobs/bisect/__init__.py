"""Finds the commit that changed a test's result: searches propose, and `verify` alone names a culprit.

A bisection keeps no state but its table of runs. `driver.step` starts from the top at every call and stops
where it needs a run that the table lacks. So the code reads from top to bottom, and a search resumes after
any crash, at a terminal or on a fleet.

    driver         compares the two ends (`ends`, for commits), and reports
    levels         takes each change from releases to nightlies, to commits, and on into pins
    commit_search  asks each space for a suspect in turn, the cheapest first, until `verify` confirms one
    spaces/        propose suspects, and say how to run a commit: on wheels or by builds
    verify         the four rules
    ranking        guesses the likeliest commits from `clues`, which only orders the builds
    hunks          narrows a Python culprit further
    oracle         classifies a run as old, new or skip
    evidence       the table of runs, and the budget
"""
