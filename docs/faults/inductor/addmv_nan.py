"""Compiled addmv should do as eager does. Seen: lane 4: got nan, want 2.0."""

from math import inf, nan, prod
import torch

KIND = "promise"
TARGETS = ["inductor"]


def f(x, a, b):
    x = torch.addmv(x, a, (b + 1), beta=2, alpha=0)
    return x


def run(function, device):
    def tensor(shape, dtype, cycle, odd={}):
        lanes = [odd.get(i, cycle[i % len(cycle)]) for i in range(prod(shape))]
        return torch.tensor(lanes, dtype=dtype, device=device).reshape(shape)

    x = tensor([5], torch.float32, [1])
    a = tensor([5, 2], torch.float32, [1], {9: nan})
    b = tensor([2], torch.float32, [1])
    return function(x, a, b), x, a, b


def check(target=None):
    device = target.device if target else "cpu"
    want, got = run(f, device), run(torch.compile(f), device)
    torch.testing.assert_close(got, want, rtol=0.001, atol=0.002, equal_nan=True)


if __name__ == "__main__":
    check()
