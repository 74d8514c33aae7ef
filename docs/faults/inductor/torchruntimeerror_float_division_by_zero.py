"""Compiled batch_norm should do as eager does. Seen: TorchRuntimeError: float division by zero')."""

from math import inf, nan, prod
import torch

KIND = "promise"
TARGETS = ["inductor"]


def f(x, a, b, c, d):
    x = torch.native_batch_norm(x, a, (b + 1), c, d, True, 0.5, 1e-05)
    return x


def run(function, device):
    def tensor(shape, dtype, cycle, odd={}):
        lanes = [odd.get(i, cycle[i % len(cycle)]) for i in range(prod(shape))]
        return torch.tensor(lanes, dtype=dtype, device=device).reshape(shape)

    x = tensor([1, 1], torch.float32, [0.875])
    a = tensor([1], torch.float32, [0.375])
    b = tensor([1], torch.float32, [0.75])
    c = tensor([1], torch.float32, [0.375])
    d = tensor([1], torch.float32, [0.5])
    return function(x, a, b, c, d), x, a, b, c, d


def check(target=None):
    device = target.device if target else "cpu"
    want, got = run(f, device), run(torch.compile(f), device)
    torch.testing.assert_close(got, want, rtol=0.05, atol=0.05, equal_nan=True)


if __name__ == "__main__":
    check()
