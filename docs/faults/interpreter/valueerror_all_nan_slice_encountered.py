"""A kernel with argmax_ignores_place, loop, sum should run. Seen: ValueError: All-NaN slice encountered. Run it with TRITON_INTERPRET=1."""

from math import inf, nan
import torch, triton, triton.language as tl

KIND = "promise"
TARGETS = ["interpreter"]


@triton.jit
def argmax_ignores_place(a, i):
    b = tl.flip(a, 0)
    here, there = (a != a) & (i == tl.argmax(a, 0)), (b != b) & (i == tl.argmax(b, 0))
    return tl.sum(here.to(tl.int32) - there.to(tl.int32)) == 0


@triton.jit(do_not_specialize=["k"])
def kernel(x, out, k):
    lanes = tl.arange(0, 16)
    lanes1 = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    v1 = tl.load(x + lanes).to(tl.float32)
    for i1 in tl.range(k):
        v1 = v1 + tl.sum(tl.load(x + lanes1).to(tl.float32), 1).to(tl.float32)
    tl.store(out + tl.program_id(0), argmax_ignores_place(v1, lanes))


def check(target=None):
    device = target.device if target else "cpu"
    x = torch.tensor([nan] * 40960, dtype=torch.float32, device=device)
    out = torch.tensor([1] * 40960, dtype=torch.bool, device=device)
    kernel[(1,)](x, out, 2, num_warps=4, num_stages=3)
    out.cpu()


if __name__ == "__main__":
    check()
