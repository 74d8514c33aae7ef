"""Finds the PyTorch or Triton commit that changed a masked lane, a NaN reduction or a stray index.

`bot`, `jobs` and `repro` are links to the folders at the top of the repository. A wheel holds their files.
"""
