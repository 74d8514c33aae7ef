"""A kernel with float8 should compile. Seen: LLVM ERROR: Unsupported rounding mode for conversion."""

import triton, triton.language as tl

KIND = "promise"
TARGETS = ["ptx"]


@triton.jit
def kernel(x, out):
    lanes = tl.arange(0, 4)
    tl.store(out + lanes, tl.cast(tl.load(x + lanes), tl.float8e5).to(tl.float64))


def check(target=None):
    aligned = {(place,): [["tt.divisibility", 16]] for place in [0, 1]}
    source = triton.compiler.ASTSource(kernel, {"x": "*fp64", "out": "*fp64"}, attrs=aligned)
    triton.compile(source, triton.backends.compiler.GPUTarget("cuda", 90, 32), {"num_warps": 4, "num_stages": 3})


if __name__ == "__main__":
    check()
