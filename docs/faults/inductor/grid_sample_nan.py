"""Compiled grid_sampler should do as eager does. Seen: lane 15: got 0.0, want 1.0."""

from math import inf, nan, prod
import torch

KIND = "promise"
TARGETS = ["inductor"]


def f(x, a):
    x = torch.grid_sampler_2d(x, a, 0, 2, False)
    return x


def run(function, device):
    def tensor(shape, dtype, cycle, odd={}):
        lanes = [odd.get(i, cycle[i % len(cycle)]) for i in range(prod(shape))]
        return torch.tensor(lanes, dtype=dtype, device=device).reshape(shape)

    x = tensor([2, 3, 5, 2], torch.float32, [1])
    a = tensor([2, 2, 2, 2], torch.float32, [1], {14: nan})
    return function(x, a), x, a


def check(target=None):
    device = target.device if target else "cpu"
    want, got = run(f, device), run(torch.compile(f), device)
    torch.testing.assert_close(got, want, rtol=0.001, atol=0.001, equal_nan=True)


if __name__ == "__main__":
    check()
