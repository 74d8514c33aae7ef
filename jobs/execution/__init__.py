"""Runs one test in one environment, apart from every other run, and judges the result."""
