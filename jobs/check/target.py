"""Whether a check runs on the GPU or in the interpreter. Asking torch would cost seconds, so this doesn't."""

import os
from collections.abc import Mapping
from pathlib import Path

from oddlane.jobs.errors import UnableError, UsageError
from oddlane.jobs.spelling import did_you_mean

TARGETS = ("cuda", "interpreter", "inductor")
"""`inductor`, like no target at all, means the GPU if there is one. Every target checks all kernels."""
GPU_DEVICES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")


def known_target(typed: str) -> str:
    if (target := typed.strip().lower()) not in TARGETS:
        raise UsageError(
            f"A check can't run on {typed!r}.{did_you_mean(typed, TARGETS)} It needs a target that runs "
            f"kernels: {', '.join(TARGETS)}."
        )
    return target


def choose_target(target: str | None, packages: Mapping[str, str]) -> str:
    """`cuda` or `interpreter`."""
    target = target and known_target(target)
    lack = _why_no_gpu(packages.get("torch", ""))
    if target == "cuda":
        if lack:
            raise UnableError(f"The cuda target can't run here: {lack}. Try --target interpreter.")
        return target
    asked = target == "interpreter" or os.environ.get("TRITON_INTERPRET") == "1"
    return "interpreter" if asked or lack else "cuda"


def _why_no_gpu(torch_version: str) -> str | None:
    if not any(Path(device).exists() for device in GPU_DEVICES):
        return "this machine has no GPU"
    if os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip() in ("", "-1"):
        return "CUDA_VISIBLE_DEVICES hides every GPU"
    return f"torch {torch_version} is built for the CPU only" if "+cpu" in torch_version else None
