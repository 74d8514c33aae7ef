"""Drives `repro/fuzz`, which does the work inside the environment under test.

`run` is the way in, for the terminal and for a queue worker. A `campaign` hands out the tasks of a `request`,
and folds their events into a `result`. `workers` keeps the processes warm.
"""
