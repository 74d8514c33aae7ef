"""A kernel with sort_keeps_nans should give the exact result. Seen: lane 0: got 0, want 1. Run it with TRITON_INTERPRET=1."""

from math import inf, nan
import torch, triton, triton.language as tl

KIND = "promise"
TARGETS = ["interpreter"]


@triton.jit
def sort_keeps_nans(a, i):
    b = tl.sort(a)
    return tl.sum((a != a).to(tl.int32) - (b != b).to(tl.int32)) == 0


@triton.jit
def kernel(x, out):
    lanes = tl.arange(0, 4)
    tl.store(out + tl.program_id(0), sort_keeps_nans(tl.load(x + lanes).to(tl.float32), lanes))


def check(target=None):
    device = target.device if target else "cpu"
    x = torch.tensor([nan, -3.0] * 20480, dtype=torch.float32, device=device)
    out = torch.tensor([1] * 40960, dtype=torch.bool, device=device)
    kernel[(1,)](x, out, num_warps=4, num_stages=3)
    got, want = [out[lane].item() for lane in [0]], [True]
    torch.testing.assert_close(got, want, rtol=0, atol=0, equal_nan=True)


if __name__ == "__main__":
    check()
