"""`torch.compile` in a user's program. A fault is planted in Inductor's code generator when asked for."""

import sys

import torch
import triton
import triton.language as tl
from torch._dynamo.utils import counters
from torch._inductor.codegen.triton import TritonKernel
from torch._inductor.runtime.triton_heuristics import StaticTritonCompileResult

device = "cuda" if torch.cuda.is_available() else "cpu"
torch._inductor.config.force_disable_caches = "cached" not in sys.argv


def forget_to_mask_sums():
    generate = TritonKernel.codegen_kernel

    def faulty(*arguments, **options):
        code = generate(*arguments, **options).replace(", other=0.0", "")
        return code.replace("tl.where(r0_mask & xmask, ", "tl.where(xmask, ")

    TritonKernel.codegen_kernel = faulty


def totals(x):
    per_row = x.sum(1)
    return per_row + 1


@triton.jit
def overrun(out_ptr, n):
    lanes = tl.arange(0, 16)
    tl.store(out_ptr + lanes, 1.0, mask=lanes <= n)  # finds: out-of-bounds-write


def filled(x):
    out = torch.empty_like(x)
    overrun[(1,)](out, x.numel())
    return out + x


if "faulty" in sys.argv:
    forget_to_mask_sums()
if "unseen" in sys.argv:  # As a later torch might, with a launcher that the probes don't know.
    StaticTritonCompileResult.make_launcher = StaticTritonCompileResult.make_launcher.__wrapped__
x = torch.arange(39.0, device=device).reshape(3, 13)
torch.testing.assert_close(torch.compile(totals)(x), totals(x))
print("cached kernels:", counters["inductor"]["triton_bundler_load_static_autotuner"])
if "own-kernel" in sys.argv:
    torch.testing.assert_close(torch.compile(filled, fullgraph=device == "cuda")(x[0]), x[0] + 1)
