"""Compiled max_pool should do as eager does. Seen: gradient of x, lane 0: got 0.0, want 1.0."""

from math import inf, nan, prod
import torch

KIND = "promise"
TARGETS = ["inductor"]


def f(x):
    x = torch.nn.functional.max_pool3d(x, kernel_size=3, stride=(2, 1, 2), ceil_mode=True, padding=1, dilation=(1, 2, 1), return_indices=False)
    return x


def run(function, device):
    def tensor(shape, dtype, cycle, odd={}):
        lanes = [odd.get(i, cycle[i % len(cycle)]) for i in range(prod(shape))]
        return torch.tensor(lanes, dtype=dtype, device=device).reshape(shape)

    x = tensor([1, 2, 3, 4, 5], torch.float32, [-inf]).requires_grad_()
    y = function(x)
    y.backward((torch.arange(y.numel()) % 3 + 1).reshape(y.shape).to(y))
    return y, x.grad


def check(target=None):
    device = target.device if target else "cpu"
    want, got = run(f, device), run(torch.compile(f), device)
    torch.testing.assert_close(got, want, rtol=0.001, atol=0.003, equal_nan=True)


if __name__ == "__main__":
    check()
