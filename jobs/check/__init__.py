"""`oddlane check` from outside: starts the user's program instrumented, and gathers what was seen.

The instrumentation is in `repro/instrumentation`. Each process of the program appends records to a folder as
it goes, so a crash loses nothing, and `records` folds them into one `CheckResult`.
"""
