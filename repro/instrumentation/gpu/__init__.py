"""Launches on a GPU, guarded by a variant that is made from the compiled kernel's Triton IR (TTIR).

In TTIR helpers are inlined, block pointers are plain pointers, and each access has its source line, whether
a person or Inductor wrote it. `flow` finds where each pointer came from and where undefined lanes can go;
`rewrite` puts the guards in; `variant` compiles that; `launches` catches launches and fills in the table from
which the variant reads its bounds and poisons. So one extra compilation serves every run of a kernel.
`table` lays that table out, `shadows` reads races and marks from it, and `keys` recognises a repeated launch.
"""
