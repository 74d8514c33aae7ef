"""The processes that run inside the environment under test.

Importing torch takes seconds, and a case takes milliseconds, so the processes form a tree of forks:

    base server     has imported torch, and neither Triton nor anything else from the revision under test
     target server  has one revision on its path, and one target prepared and preloaded
      fork          runs the control, or a case; only this touches a GPU, so a ruined context costs one fork
     fork           runs a user's script or pytest, which imports Triton for itself

All of them run the same loop (`server`), which does one step at a time (`steps`) for oddlane's own process.
That process decides everything: what to fork, how long to wait, and what an ending means.
"""
