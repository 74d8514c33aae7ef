"""Compiled multilabel_margin_loss should do as eager does. Seen: lane 0: got nan, want 11.9."""

from math import inf, nan, prod
import torch

KIND = "promise"
TARGETS = ["inductor"]


def f(x, a):
    x = torch.nn.functional.multilabel_margin_loss(x, a)
    return x


def run(function, device):
    def tensor(shape, dtype, cycle, odd={}):
        lanes = [odd.get(i, cycle[i % len(cycle)]) for i in range(prod(shape))]
        return torch.tensor(lanes, dtype=dtype, device=device).reshape(shape)

    x = tensor([10, 17], torch.float32, [1], {169: nan})
    a = tensor([10, 17], torch.int64, [2, 0, 0, 4, 3, 1, 4, 2, 3, 2, 1, 3, 2, 2, 3, 2, 0, 4, 4, 2, 1, 4, 2, 2, 4, 4, 4, 2, 2, 0, 3, 1, 1, 2, 1, 0, 2, 1, 2, 4])
    return function(x, a), x, a


def check(target=None):
    device = target.device if target else "cpu"
    want, got = run(f, device), run(torch.compile(f), device)
    torch.testing.assert_close(got, want, rtol=0.001, atol=0.01, equal_nan=True)


if __name__ == "__main__":
    check()
