"""Compiled gt, min should do as eager does. Seen: CppCompileError: no matching function for call to ‘min_masked_reduce(at::vec::CPU_CAPABILITY::VecMask<float, 1>&, at::vec::CPU_CAPABILITY::VecMask<double, 2>&, int64_t)’."""

from math import inf, nan, prod
import torch

KIND = "promise"
TARGETS = ["inductor"]


def f(x):
    x = x > 1
    x = x.min(-1)
    return x


def run(function, device):
    def tensor(shape, dtype, cycle, odd={}):
        lanes = [odd.get(i, cycle[i % len(cycle)]) for i in range(prod(shape))]
        return torch.tensor(lanes, dtype=dtype, device=device).reshape(shape)

    x = tensor([17, 10, 17], torch.float64, [0.84375, 0.734375, 0.796875, 1.0, 0.640625, 0.28125, 1.0, 0.84375, 0.734375, 0.796875, 1.0, 0.640625])
    return function(x), x


def check(target=None):
    device = target.device if target else "cpu"
    want, got = run(f, device), run(torch.compile(f), device)
    torch.testing.assert_close(got, want, rtol=0.05, atol=0.05, equal_nan=True)


if __name__ == "__main__":
    check()
