"""Cleans a batch of sensor traces: calibrate, sort each window, and take a trimmed mean."""

import argparse
import math

import torch
import triton
import triton.language as tl

parser = argparse.ArgumentParser()
parser.add_argument("--sensors", type=int, default=6)
parser.add_argument("--window", type=int, default=16)
parser.add_argument("--trim", type=int, default=2)
options = parser.parse_args()
device = "cuda" if torch.cuda.is_available() else "cpu"


@triton.jit
def calibrate_kernel(raw_ptr, gain_ptr, out_ptr, width, offset, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    raw = tl.load(raw_ptr + row * width + columns, mask=inside, other=0.0)
    gain = tl.load(gain_ptr + row)
    tl.store(out_ptr + row * width + columns, raw * gain + offset, mask=inside)


@triton.jit
def sort_kernel(in_ptr, sorted_ptr, trimmed_ptr, trim, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    columns = tl.arange(0, BLOCK)
    values = tl.load(in_ptr + row * BLOCK + columns)
    ordered = tl.sort(values)
    tl.store(sorted_ptr + row * BLOCK + columns, ordered)
    kept = (columns >= trim) & (columns < BLOCK - trim)
    total = tl.sum(tl.where(kept, ordered, 0.0), axis=0)
    tl.store(trimmed_ptr + row, total / (BLOCK - 2 * trim))


def calibrate(raw, gains, offset=0.5):
    out = torch.empty_like(raw)
    rows, width = raw.shape
    calibrate_kernel[(rows,)](raw, gains, out, width, offset, BLOCK=triton.next_power_of_2(width))
    return out


def sort_windows(windows, trim):
    ordered = torch.empty_like(windows)
    trimmed = torch.empty(len(windows), device=windows.device)
    sort_kernel[(len(windows),)](windows, ordered, trimmed, trim, BLOCK=windows.shape[1])
    return ordered, trimmed


def make_traces(sensors, window):
    steps = torch.linspace(0, 2 * math.pi, window)
    phases = torch.arange(sensors)[:, None] * 0.7
    traces = torch.sin(steps + phases) * 10 + torch.randn(sensors, window)
    traces[4, 5] = float("nan")  # a dropped sample
    return traces.to(device)


def describe(name, tensor):
    finite = tensor[tensor.isfinite()]
    print(f"{name}: {tuple(tensor.shape)}, mean {finite.mean():.3f}, std {finite.std():.3f}")


def main():
    torch.manual_seed(0)
    raw = make_traces(options.sensors, options.window)
    gains = torch.linspace(0.9, 1.1, options.sensors, device=device)
    describe("raw", raw)

    calibrated = calibrate(raw, gains)
    torch.testing.assert_close(calibrated, raw * gains[:, None] + 0.5, equal_nan=True)
    describe("calibrated", calibrated)

    ordered, trimmed = sort_windows(calibrated, options.trim)
    dropped_before = int(calibrated.isnan().sum())
    dropped_after = int(ordered.isnan().sum())
    assert dropped_after == dropped_before, f"{dropped_before} dropped samples became {dropped_after}"

    for sensor, value in enumerate(trimmed.tolist()):
        print(f"sensor {sensor}: {value:.2f}")


if __name__ == "__main__":
    main()
