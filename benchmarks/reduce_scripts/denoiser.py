"""A learned sparse denoiser. A corrupt frame must come out as NaN, so that the caller can drop it."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import nn


@dataclass
class Settings:
    samples: int = 32
    atoms: int = 48
    steps: int = 2
    threshold: float = 0.1
    frames: int = 6


class Encoder(nn.Module):
    def __init__(self, settings):
        super().__init__()
        self.analyse = nn.Linear(settings.samples, settings.atoms, bias=False)
        self.inhibit = nn.Linear(settings.atoms, settings.atoms, bias=False)
        self.threshold = settings.threshold
        self.steps = settings.steps

    def forward(self, frames):
        drive = self.analyse(frames)
        code = F.softshrink(drive, self.threshold)
        for _ in range(self.steps):
            code = F.softshrink(drive + 0.5 * self.inhibit(code), self.threshold)
        return code


class Denoiser(nn.Module):
    def __init__(self, settings):
        super().__init__()
        self.register_buffer("window", torch.hann_window(settings.samples) + 0.1)
        self.encoder = Encoder(settings)
        self.synthesise = nn.Sequential(nn.Linear(settings.atoms, settings.samples), nn.Tanh())

    def forward(self, frames):
        frames = frames - frames.mean(dim=1, keepdim=True)
        code = self.encoder(frames * self.window)
        return self.synthesise(code) / self.window


def tones(settings):
    time = torch.arange(settings.samples) / settings.samples
    pitches = torch.arange(1, settings.frames + 1)[:, None]
    return torch.sin(2 * math.pi * pitches * time)


def signal_to_noise(clean, estimate):
    noise = (clean - estimate).square().mean()
    return 10 * torch.log10(clean.square().mean() / noise).item()


def train(model, clean, epochs=3):
    for epoch in range(epochs):
        loss = F.mse_loss(model(clean + 0.1 * torch.randn_like(clean)), clean)
        model.zero_grad()
        loss.backward()
        with torch.no_grad():
            for parameter in model.parameters():
                parameter -= 0.1 * parameter.grad
        print(f"epoch {epoch}: loss {loss.item():.4f}")


def main():
    torch.manual_seed(0)
    settings = Settings()
    model = Denoiser(settings)
    clean = tones(settings)
    train(model, clean)
    model.eval()

    noisy = clean + 0.1 * torch.randn_like(clean)
    noisy[2, 7] = float("nan")
    with torch.no_grad():
        want = model(noisy)
        got = torch.compile(model)(noisy)
    print(f"first frame: {signal_to_noise(clean[0], got[0]):.1f} dB")
    torch.testing.assert_close(got, want, equal_nan=True, atol=1e-4, rtol=1e-4)


if __name__ == "__main__":
    main()
