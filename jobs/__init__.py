"""Runs tests on revisions, and finds where a result changed. It knows nothing of GitHub or of wording."""
