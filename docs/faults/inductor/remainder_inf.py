"""Compiled remainder should do as eager does. Seen: lane 0: got nan, want 1.0."""

from math import inf, nan, prod
import torch

KIND = "promise"
TARGETS = ["inductor"]


def f(x, a):
    x = torch.remainder(x, a)
    return x


def run(function, device):
    def tensor(shape, dtype, cycle, odd={}):
        lanes = [odd.get(i, cycle[i % len(cycle)]) for i in range(prod(shape))]
        return torch.tensor(lanes, dtype=dtype, device=device).reshape(shape)

    x = tensor([2], torch.float32, [1])
    a = tensor([], torch.float32, [0.875], {0: inf})
    return function(x, a), x, a


def check(target=None):
    device = target.device if target else "cpu"
    want, got = run(f, device), run(torch.compile(f), device)
    torch.testing.assert_close(got, want, rtol=0.001, atol=0.001, equal_nan=True)


if __name__ == "__main__":
    check()
