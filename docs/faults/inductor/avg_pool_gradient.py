"""Compiled avg_pool should do as eager does. Seen: gradient of x, lane 0: got 0.428571, want 0.542857."""

from math import inf, nan, prod
import torch

KIND = "promise"
TARGETS = ["inductor"]


def f(x):
    x = torch.nn.functional.avg_pool1d(x, (7,), stride=(3,), padding=(3,), ceil_mode=True)
    return x


def run(function, device):
    def tensor(shape, dtype, cycle, odd={}):
        lanes = [odd.get(i, cycle[i % len(cycle)]) for i in range(prod(shape))]
        return torch.tensor(lanes, dtype=dtype, device=device).reshape(shape)

    x = tensor([1, 2, 2], torch.float32, [1]).requires_grad_()
    y = function(x)
    y.backward((torch.arange(y.numel()) % 3 + 1).reshape(y.shape).to(y))
    return y, x.grad


def check(target=None):
    device = target.device if target else "cpu"
    want, got = run(f, device), run(torch.compile(f), device)
    torch.testing.assert_close(got, want, rtol=0.001, atol=0.001, equal_nan=True)


if __name__ == "__main__":
    check()
