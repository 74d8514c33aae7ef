"""Compiled add, view should do as eager does. Seen: gradient of x, lane 1: got 12.0, want 10.0."""

from math import inf, nan, prod
import torch

KIND = "promise"
TARGETS = ["inductor"]


def f(x):
    x = x + x
    x = x.unfold(-1, 2, 1)
    return x


def run(function, device):
    def tensor(shape, dtype, cycle, odd={}):
        lanes = [odd.get(i, cycle[i % len(cycle)]) for i in range(prod(shape))]
        return torch.tensor(lanes, dtype=dtype, device=device).reshape(shape)

    x = tensor([4, 4], torch.float32, [1]).requires_grad_()
    y = function(x)
    y.backward((torch.arange(y.numel()) % 3 + 1).reshape(y.shape).to(y))
    return y, x.grad


def check(target=None):
    device = target.device if target else "cpu"
    want, got = run(f, device), run(torch.compile(f), device)
    torch.testing.assert_close(got, want, rtol=0.001, atol=0.01, equal_nan=True)


if __name__ == "__main__":
    check()
