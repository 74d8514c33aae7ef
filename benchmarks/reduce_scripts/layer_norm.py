"""A fused residual and layer norm, compared with torch's inside a small block."""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch import nn


@triton.jit
def norm_kernel(
    x_ptr, residual_ptr, weight_ptr, bias_ptr, out_ptr, rstd_ptr, width, eps, keep_stats, BLOCK: tl.constexpr
):
    row = tl.program_id(0)
    columns = tl.arange(0, BLOCK)
    mask = columns < width
    x = tl.load(x_ptr + row * width + columns, mask=mask, other=0.0)
    x += tl.load(residual_ptr + row * width + columns, mask=mask, other=0.0)
    mean = tl.sum(x, axis=0) / width
    centred = tl.where(mask, x - mean, 0.0)
    variance = tl.sum(centred * centred, axis=0) / width
    rstd = 1 / tl.sqrt(variance + eps)
    tl.store(rstd_ptr + row, rstd, mask=keep_stats)
    weight = tl.load(weight_ptr + columns, mask=mask, other=1.0)
    bias = tl.load(bias_ptr + columns, mask=mask, other=0.0)
    tl.store(out_ptr + row * width + columns, centred * rstd * weight + bias, mask=mask)


class FusedNorm(nn.Module):
    def __init__(self, width, eps=1e-5):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))
        self.bias = nn.Parameter(torch.zeros(width))
        self.eps = eps

    def forward(self, x, residual):
        flat = x.reshape(-1, x.shape[-1])
        rows, width = flat.shape
        out = torch.empty_like(flat)
        rstd = torch.zeros(rows)
        block = triton.next_power_of_2(width)
        norm_kernel[(rows,)](
            flat, residual, self.weight, self.bias, out, rstd, width, self.eps, self.training, BLOCK=block
        )
        return out.view_as(x)


class Block(nn.Module):
    def __init__(self, width, expansion=4):
        super().__init__()
        self.up = nn.Linear(width, width * expansion)
        self.down = nn.Linear(width * expansion, width)
        self.norm = FusedNorm(width)

    def feed_forward(self, x):
        return self.down(F.gelu(self.up(x)))

    def forward(self, x):
        return self.norm(self.feed_forward(x), x)

    def reference(self, x):
        summed = self.feed_forward(x) + x
        return F.layer_norm(summed, x.shape[-1:], self.norm.weight, self.norm.bias, self.norm.eps)


def count_parameters(module):
    return sum(parameter.numel() for parameter in module.parameters())


def compare(batch, length, width):
    block = Block(width)
    print(f"width {width}: {count_parameters(block)} parameters")
    x = torch.randn(batch, length, width)
    with torch.no_grad():
        want = block.reference(x)
        got = block(x)
    torch.testing.assert_close(got, want, atol=1e-4, rtol=1e-4)
    return (got - want).abs().max().item()


torch.manual_seed(0)
worst = 0.0
for shape in [(2, 3, 24), (1, 5, 64), (2, 2, 100)]:
    worst = max(worst, compare(*shape))
print(f"largest difference {worst:.2e}")
