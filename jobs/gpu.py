"""Detects a GPU without importing torch, which takes seconds."""

import os
from pathlib import Path

DEVICES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")


def why_no_gpu(torch_version: str = "") -> str | None:
    """Gives the reason why no GPU can be used, or None if one can."""
    if not any(Path(device).exists() for device in DEVICES):
        return "this machine has no GPU"
    if os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip() in ("", "-1"):
        return "CUDA_VISIBLE_DEVICES hides every GPU"
    return f"torch {torch_version} is built for the CPU only" if "+cpu" in torch_version else None
