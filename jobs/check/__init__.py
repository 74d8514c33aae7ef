"""Runs `oddlane check`: starts the user's program with instrumentation, and collects its findings.

The instrumentation is in `repro/instrumentation`. Each process of the program appends records to a folder as
it goes, so a crash loses nothing, and `records` merges them into one `CheckResult`.
"""
