"""Compiled index_add should do as eager does. Seen: eager rejects the index, and compiled code takes it."""

from math import inf, nan, prod
import torch

KIND = "promise"
TARGETS = ["inductor"]


def f(x, a, b):
    x = torch.index_add(x, -1, a, b, alpha=-1)
    return x


def run(function, device):
    def tensor(shape, dtype, cycle, odd={}):
        lanes = [odd.get(i, cycle[i % len(cycle)]) for i in range(prod(shape))]
        return torch.tensor(lanes, dtype=dtype, device=device).reshape(shape)

    x = tensor([31, 31], torch.float32, [1])
    a = tensor([31], torch.int64, [2, 0, 1, 3, 4], {30: -31})
    b = tensor([31, 31], torch.float32, [1])
    return function(x, a, b), x, a, b


def check(target=None):
    device = target.device if target else "cpu"
    try:
        got = str(run(torch.compile(f), device)[0])
    except (IndexError, RuntimeError):
        return
    raise AssertionError(f"eager rejects the index, but compiled code gave {got}")


if __name__ == "__main__":
    check()
