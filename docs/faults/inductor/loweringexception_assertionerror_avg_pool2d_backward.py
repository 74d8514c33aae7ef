"""Compiled avg_pool should do as eager does. Seen: LoweringException: AssertionError: ."""

from math import inf, nan, prod
import torch

KIND = "promise"
TARGETS = ["inductor"]


def f(x):
    x = torch.nn.functional.avg_pool2d(x, (2, 2), (), (0,), False, True, -2)
    return x


def run(function, device):
    def tensor(shape, dtype, cycle, odd={}):
        lanes = [odd.get(i, cycle[i % len(cycle)]) for i in range(prod(shape))]
        return torch.tensor(lanes, dtype=dtype, device=device).reshape(shape)

    x = tensor([1, 1, 17, 17], torch.float32, [0.375, 0.5, 0.125, 0.75, 0.875, 0.625, 0.25]).contiguous(memory_format=torch.channels_last).requires_grad_()
    y = function(x)
    y.backward((torch.arange(y.numel()) % 3 + 1).reshape(y.shape).to(y))
    return y, x.grad


def check(target=None):
    device = target.device if target else "cpu"
    want, got = run(f, device), run(torch.compile(f), device)
    torch.testing.assert_close(got, want, rtol=0.05, atol=0.05, equal_nan=True)


if __name__ == "__main__":
    check()
