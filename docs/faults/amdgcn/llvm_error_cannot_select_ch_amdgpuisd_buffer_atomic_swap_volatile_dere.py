"""A kernel with atomic_xchg should compile. Seen: LLVM ERROR: Cannot select: t112: f64,ch = AMDGPUISD::BUFFER_ATOMIC_SWAP<(volatile dereferenceable load store (s64) on %ir.15, align 1, addrspace 8)> # D:1 t55, ."""

import triton, triton.language as tl

KIND = "promise"
TARGETS = ["amdgcn"]


@triton.jit
def kernel(x, out):
    lanes = tl.arange(0, 2)[:, None, None] * 4 + tl.arange(0, 1)[None, :, None] * 4 + tl.arange(0, 4)[None, None, :]
    v1 = tl.atomic_xchg(x + 16384 + lanes, tl.load(x + lanes))
    tl.store(out + lanes, v1)


def check(target=None):
    aligned = {(place,): [["tt.divisibility", 16]] for place in [0, 1]}
    source = triton.compiler.ASTSource(kernel, {"x": "*fp64", "out": "*fp64"}, attrs=aligned)
    triton.compile(source, triton.backends.compiler.GPUTarget("hip", "gfx942", 64), {"num_warps": 4, "num_stages": 3})


if __name__ == "__main__":
    check()
