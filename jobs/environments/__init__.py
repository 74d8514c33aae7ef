"""A revision made runnable: a variant goes in, folders to install over a base Python come out."""
