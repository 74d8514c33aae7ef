"""What `oddlane reduce` runs inside a candidate script. `jobs.reduce` decides what to run.

trial       puts a candidate in the subject's place
tracing     records the values of expressions
literals    Python text for a value, or for a simpler one like it
capture     writes one launch or one compiled graph as a script of its own
pytest_plugin  says how to call the first test that fails
"""

TOLERANCE = 0.01
"""A smaller difference between two results of a launch or a graph may be rounding."""
