"""Starts programs within limits: as the user would, or confined by bubblewrap."""
