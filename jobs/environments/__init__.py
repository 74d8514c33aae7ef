"""A revision made runnable: a variant goes in, folders to lay over a base Python come out."""
