"""Compiled expand, view_copy should do as eager does. Seen: ValueError: Cannot view a tensor with shape torch.Size([9, 17]) and strides (17, 0) as a tensor with shape (17, 9)!."""

from math import inf, nan, prod
import torch

KIND = "promise"
TARGETS = ["inductor"]


def f(x):
    x = x[..., :1].expand(x.shape)
    x = torch.view_copy(x, (17, -1))
    return x


def run(function, device):
    def tensor(shape, dtype, cycle, odd={}):
        lanes = [odd.get(i, cycle[i % len(cycle)]) for i in range(prod(shape))]
        return torch.tensor(lanes, dtype=dtype, device=device).reshape(shape)

    x = tensor([9, 17], torch.float64, [0.125, 0.75, 0.5, 0.875, 0.375, 0.625, 0.25])
    return function(x), x


def check(target=None):
    device = target.device if target else "cpu"
    want, got = run(f, device), run(torch.compile(f), device)
    torch.testing.assert_close(got, want, rtol=0.05, atol=0.05, equal_nan=True)


if __name__ == "__main__":
    check()
