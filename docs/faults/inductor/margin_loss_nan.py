"""Compiled multi_margin_loss should do as eager does. Seen: lane 0: got nan, want 0.0."""

from math import inf, nan, prod
import torch

KIND = "promise"
TARGETS = ["inductor"]


def f(x, a):
    x = torch.nn.functional.multi_margin_loss(x, a, margin=-3.125)
    return x


def run(function, device):
    def tensor(shape, dtype, cycle, odd={}):
        lanes = [odd.get(i, cycle[i % len(cycle)]) for i in range(prod(shape))]
        return torch.tensor(lanes, dtype=dtype, device=device).reshape(shape)

    x = tensor([5, 17], torch.float32, [1], {0: nan})
    a = tensor([5], torch.int64, [5, 9, 3, 1, 4])
    return function(x, a), x, a


def check(target=None):
    device = target.device if target else "cpu"
    want, got = run(f, device), run(torch.compile(f), device)
    torch.testing.assert_close(got, want, rtol=0.001, atol=0.001, equal_nan=True)


if __name__ == "__main__":
    check()
