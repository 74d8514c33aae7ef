"""Dynamic scaling for low-precision gradients: a step with a NaN must not lose the running maximum."""

import collections

import torch
import triton
import triton.language as tl

LARGEST = 448.0
HISTORY = 4


@triton.jit
def absolute(x):
    return tl.where(x < 0, -x, x)


@triton.jit
def amax_kernel(x_ptr, amax_ptr, bad_ptr, n, BLOCK: tl.constexpr):
    block = tl.program_id(0)
    offsets = block * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets, mask=offsets < n, other=0.0)
    tl.store(amax_ptr + block, tl.max(absolute(x), axis=0))
    tl.store(bad_ptr + block, tl.sum((x != x).to(tl.int32), axis=0))


@triton.jit
def scale_kernel(x_ptr, out_ptr, scale, n, LIMIT: tl.constexpr, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets, mask=offsets < n, other=0.0) * scale
    x = tl.where(x > LIMIT, LIMIT, tl.where(x < -LIMIT, -LIMIT, x))
    tl.store(out_ptr + offsets, x.to(tl.float16), mask=offsets < n)


class Scaler:
    def __init__(self, margin=2.0, block=32):
        self.history = collections.deque([1.0], maxlen=HISTORY)
        self.margin = margin
        self.block = block
        self.skipped = 0

    @property
    def scale(self):
        return LARGEST / (max(self.history) * self.margin)

    def observe(self, gradient):
        blocks = triton.cdiv(gradient.numel(), self.block)
        amax = torch.zeros(blocks)
        bad = torch.zeros(blocks, dtype=torch.int32)
        amax_kernel[(blocks,)](gradient, amax, bad, gradient.numel(), BLOCK=self.block)
        self.skipped += bool(bad.any())
        self.history.append(amax.max().item())

    def cast(self, gradient):
        out = torch.empty(gradient.shape, dtype=torch.float16)
        grid = (triton.cdiv(gradient.numel(), self.block),)
        scale_kernel[grid](gradient, out, self.scale, gradient.numel(), LIMIT=LARGEST, BLOCK=self.block)
        return out


def batch(step):
    inputs = torch.randn(8, 12)
    targets = inputs[:, :5] * 2 + 1
    if step == 3:
        targets[2, 1] = float("nan")  # a corrupt label
    return inputs, targets


torch.manual_seed(3)
model = torch.nn.Linear(12, 5)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
scaler = Scaler()

for step in range(6):
    inputs, targets = batch(step)
    optimizer.zero_grad()
    loss = (model(inputs) - targets).square().mean()
    loss.backward()
    gradient = model.weight.grad
    scaled = scaler.cast(gradient)
    scaler.observe(gradient)
    newest = scaler.history[-1]
    print(f"step {step}: loss {loss.item():.3f}, amax {newest:.3f}, largest cast {scaled.abs().max():.1f}")
    assert newest > 0, f"the running maximum is {newest}"
    if gradient.isfinite().all():
        optimizer.step()

print("skipped", scaler.skipped)
