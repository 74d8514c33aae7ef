"""Compiled index_select should do as eager does. Seen: eager rejects the index, and compiled code takes it."""

from math import inf, nan, prod
import torch

KIND = "promise"
TARGETS = ["inductor"]


def f(x, a):
    x = torch.index_select(x, -1, a)
    return x


def run(function, device):
    def tensor(shape, dtype, cycle, odd={}):
        lanes = [odd.get(i, cycle[i % len(cycle)]) for i in range(prod(shape))]
        return torch.tensor(lanes, dtype=dtype, device=device).reshape(shape)

    x = tensor([2, 2], torch.float32, [1])
    a = tensor([2], torch.int64, [2, 1], {0: -1})
    return function(x, a), x, a


def check(target=None):
    device = target.device if target else "cpu"
    try:
        got = str(run(torch.compile(f), device)[0])
    except (IndexError, RuntimeError):
        return
    raise AssertionError(f"eager rejects the index, but compiled code gave {got}")


if __name__ == "__main__":
    check()
