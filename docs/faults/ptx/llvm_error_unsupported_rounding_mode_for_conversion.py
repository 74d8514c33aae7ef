"""A kernel with float8 should compile. Seen: LLVM ERROR: Unsupported rounding mode for conversion."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

KIND = "promise"
TARGETS = ["ptx"]


@triton.jit(do_not_specialize=["k"])
def kernel(x, y, out, n, k):
    lanes = tl.arange(0, 4)
    v1 = tl.cast(tl.load(x + lanes), tl.float8e5).to(tl.float64)
    tl.store(out + lanes, v1)


def check(target=None):
    aligned = {(place,): [["tt.divisibility", 16]] for place in [0, 1, 2, 3]}
    source = triton.compiler.ASTSource(kernel, {"x": "*fp64", "y": "*i32", "out": "*fp64", "n": "i32", "k": "i32"}, attrs=aligned)
    triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": 4, "num_stages": 3})


if __name__ == "__main__":
    check()
