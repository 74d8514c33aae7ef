"""Runs a selection of the catalogue's cases, on one environment or several."""
