"""Builds the guarded variant of one kernel with every kind of access, for a GPU that need not be there.

Prints what was learnt of each access. `# from:` names the parameters that a line's pointer comes from.
"""

import json

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from repro.instrumentation.gpu.variant import Variant


@triton.jit(noinline=True)
def far(pointer):
    return tl.load(pointer)  # from:


@triton.jit
def near(pointer, lanes, n):
    return tl.load(  # from: x poisoned
        pointer + lanes,
        mask=lanes < n,
        eviction_policy="evict_last",
    )


@triton.jit
def everything(n, x, y, z, table):
    lanes = tl.arange(0, 16)
    mask = lanes < n
    sums = tl.zeros([16], tl.float16)
    walking = x
    for _ in range(n):
        sums += near(walking, lanes, n)
        walking += 16
    kept = tl.load(x + 99 + lanes, mask=mask)  # from: x
    tl.store(y + lanes, 2 * kept, mask=mask)  # from: y
    left = tl.load(z + 1, mask=n > 1)  # from: z poisoned steers
    while left > 3:
        left -= 1
        walking += 1
    tl.device_assert(mask, "a message with %x : in it")
    tl.device_print("lanes", lanes)
    tl.atomic_add(y + lanes, sums, mask=lanes == 7)  # from: y
    tl.atomic_cas(z, 0, 1)  # from: z
    either = x if n > 5 else y
    tl.store(either + lanes[:, None] * 16 + lanes[None, :], far(walking))  # from: x y
    pointer = tl.load(table).to(tl.pointer_type(tl.int1))  # from: table
    tl.store(pointer + lanes, mask)  # from:


signature = {"n": "i32", "x": "*fp16", "y": "*fp16", "z": "*i32", "table": "*i64"}
options = {"debug": True, "sanitize_overflow": False}
variant = Variant(triton.compile(ASTSource(everything, signature), GPUTarget("cuda", 90, 32), options))
learnt = {
    access.site.line: [
        *(list(signature)[1 + origin] for origin in access.origins),
        *["poisoned"] * access.poisoned,
        *["steers"] * access.steers_loop,
    ]
    for access in variant.accesses
}
assert all(access.shadowed for access in variant.accesses if len(access.origins) == 1)
files = sorted({access.site.file for access in variant.accesses})
print(json.dumps({"accesses": learnt, "files": files, "ptx": variant.compiled.asm["ptx"]}))
