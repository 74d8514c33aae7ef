"""The cases as data: which there are, and what changed between two runs.

A case's file is only parsed here, never imported, so none of this needs torch.
"""
