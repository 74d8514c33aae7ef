"""Makes a Python script from a report as it was posted: a notebook, or the Markdown of an issue."""
