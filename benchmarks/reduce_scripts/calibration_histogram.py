"""Quantises activations to four bits, and picks a clipping level from their histogram."""

import logging

import torch
import triton
import triton.language as tl

logging.basicConfig(level=logging.INFO)
log = logging.getLogger("calibrate")

BINS = 16
BLOCK = 1024
LAYERS = {"embed": (0.0, 1.0), "attention": (0.2, 0.5), "mlp": (-0.8, 0.3)}


@triton.jit
def quantise_kernel(x_ptr, q_ptr, scale, n, LEVELS: tl.constexpr, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offsets < n
    x = tl.load(x_ptr + offsets, mask=mask, other=0.0)
    level = tl.floor(x / scale + 0.5)
    level = tl.minimum(tl.maximum(level, 0.0), LEVELS - 1.0)
    tl.store(q_ptr + offsets, level.to(tl.int8), mask=mask)


@triton.jit
def histogram_kernel(q_ptr, counts_ptr, peak_ptr, BINS: tl.constexpr, BLOCK: tl.constexpr):
    block = tl.program_id(0)
    levels = tl.load(q_ptr + block * BLOCK + tl.arange(0, BLOCK))
    counts = tl.histogram(levels, BINS)
    tl.store(counts_ptr + block * BINS + tl.arange(0, BINS), counts)
    tl.store(peak_ptr + block, tl.max(levels.to(tl.int32), axis=0))


def quantise(x, scale):
    q = torch.empty(x.shape, dtype=torch.int8)
    quantise_kernel[(triton.cdiv(x.numel(), BLOCK),)](x, q, scale, x.numel(), LEVELS=BINS, BLOCK=BLOCK)
    return q


def histogram(q):
    blocks = q.numel() // BLOCK
    counts = torch.zeros(blocks + 1, BINS, dtype=torch.int32)
    peaks = torch.zeros(blocks, dtype=torch.int32)
    histogram_kernel[(blocks,)](q, counts, peaks, BINS=BINS, BLOCK=BLOCK)
    return counts[:blocks].sum(dim=0), int(peaks.max())


def clipping_level(counts, keep=0.99):
    share = counts.cumsum(0) / counts.sum()
    return int((share < keep).sum())


def activations(mean, spread, generator):
    x = torch.randn(2, BLOCK, generator=generator) * spread + mean
    return torch.relu(x)


def calibrate_layer(name, x):
    scale = max(float(x.max()), 1e-3) / (BINS - 1)
    q = quantise(x, scale)
    error = (q.float() * scale - x).abs().max()
    log.info("%s: scale %.4f, worst error %.4f", name, scale, error)
    counts, peak = histogram(q)
    if counts.sum() != q.numel():
        raise RuntimeError(f"the histogram holds {int(counts.sum())} of {q.numel()} values")
    return {"scale": scale, "peak": peak, "clip": clipping_level(counts)}


def main():
    generator = torch.Generator().manual_seed(7)
    table = {}
    for name, (mean, spread) in LAYERS.items():
        table[name] = calibrate_layer(name, activations(mean, spread, generator))
    for name, row in table.items():
        log.info("%-10s %s", name, row)


if __name__ == "__main__":
    main()
