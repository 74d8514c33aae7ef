"""Launches in Triton's interpreter, where a block is a numpy array and a pointer is an address in one.

`launches` catches a launch and replays it. During a `run`, `hooks` sends every access through its guards, and
carries along with each pointer the arguments that it came from. `shadow` follows each cell, and `indices`
each offset.
"""
