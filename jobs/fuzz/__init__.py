"""Drives `repro/fuzz`, which does the work inside the environment under test.

`campaign` hands out tasks and folds their events into a `result`. `workers` keeps the processes warm.
"""
