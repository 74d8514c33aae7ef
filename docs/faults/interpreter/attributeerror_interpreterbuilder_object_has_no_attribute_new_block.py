"""A kernel with map_elementwise should run. Seen: AttributeError: 'InterpreterBuilder' object has no attribute 'new_block'. Run it with TRITON_INTERPRET=1."""

import torch, triton, triton.language as tl

KIND = "promise"
TARGETS = ["interpreter"]


@triton.jit
def smaller(a, b):
    return tl.where(a < b, a, b)


@triton.jit
def kernel(x, out):
    lanes = tl.arange(0, 4)[:, None] * 4 + tl.arange(0, 4)[None, :]
    tl.store(out + lanes, tl.map_elementwise(smaller, tl.load(x + lanes), tl.load(x + lanes)))


def check(target=None):
    device = target.device if target else "cpu"
    x = torch.tensor([2.0] * 40960, dtype=torch.float32, device=device)
    out = torch.tensor([1] * 40960, dtype=torch.float32, device=device)
    kernel[(1,)](x, out, num_warps=4, num_stages=3)
    out.cpu()


if __name__ == "__main__":
    check()
