"""Instrumentation: what a kernel's results depend on, and where it reaches.

Every launch is caught just before it runs, and handed over as a `Launch` that can be run *guarded*:

- each active lane's address is tested against the storage that its pointer came from. A stray lane is
  noted and switched off, so it can neither fault nor corrupt anything;
- *suspect* lanes are noted, and can be given a *poison*. They are those that a mask leaves undefined, and
  those that read a cell which `marks` has marked as `unwritten` or as outside the kernel's views;
- a *shadow* of each storage says who touched each cell, so that *conflicts* between programs are noted.

`interpreter` does this with numpy; `gpu` compiles one guarded variant of the kernel's Triton IR, which is
steered by a table. `judge` then replays the launch on copies: `search` learns which suspects change what is
written, and `races` which conflicts do. `overflow` and `torch_reads` need no replay.

`session` is `oddlane check` inside the user's program, started by `sitecustomize`. `poison` is
the same machinery for one block of a catalogue case.
"""
