"""Makes a revision runnable: it turns a variant into folders that go on a base Python's path."""
