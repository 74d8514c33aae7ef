"""Probes: what a kernel does with undefined lanes, and where it reaches.

Every launch is caught just before it runs, and handed over as a `Launch` that can be replayed *guarded*:

- each active lane's address is tested against the storage that its pointer came from. A stray lane is
  noted and switched off, so it can neither fault nor corrupt anything;
- the lanes that a masked load leaves undefined hold zero, or a chosen *poison*.

`interpreter` does this with numpy; `gpu` compiles one guarded variant of the kernel's Triton IR, which reads
bounds and poisons from a table. `judge` replays a launch from the same memory until it knows which loads'
poison changes what is written, and then leaves the memory as the program expects it.

`session` is `oddlane check` inside the user's program, started by `sitecustomize`. `poison` is
the same machinery for one block of a catalogue case.
"""
