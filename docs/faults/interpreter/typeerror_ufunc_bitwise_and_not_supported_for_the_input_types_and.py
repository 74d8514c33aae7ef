"""A kernel with max_matches_index should run. Seen: TypeError: ufunc 'bitwise_and' not supported for the input types, and the inputs could not be safely coerced to any supported types according to the casting rul. Run it with TRITON_INTERPRET=1."""

import torch, triton, triton.language as tl

KIND = "promise"
TARGETS = ["interpreter"]


@triton.jit
def max_matches_index(a, i):
    b, place = tl.max(a, 0, return_indices=True)
    return tl.sum(((i == place) & ((a == b) | (a != a) & (b != b))).to(tl.int32)) == 1


@triton.jit
def kernel(x, out):
    lanes = tl.arange(0, 4)
    tl.store(out + tl.program_id(0), max_matches_index(tl.load(x + lanes).to(tl.float32), lanes))


def check(target=None):
    device = target.device if target else "cpu"
    x = torch.tensor([2.0] * 40960, dtype=torch.float32, device=device)
    out = torch.tensor([1] * 40960, dtype=torch.bool, device=device)
    kernel[(1,)](x, out, num_warps=4, num_stages=3)
    out.cpu()


if __name__ == "__main__":
    check()
