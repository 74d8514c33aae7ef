"""Chooses whether a check runs on the GPU or in the interpreter."""

import os
from collections.abc import Mapping

from oddlane.jobs.errors import UnableError, UsageError
from oddlane.jobs.gpu import why_no_gpu
from oddlane.jobs.spelling import did_you_mean

TARGETS = ("cuda", "interpreter", "inductor")
"""`inductor`, like no target at all, means the GPU if there is one. Every target checks all kernels."""


def known_target(typed: str) -> str:
    if (target := typed.strip().lower()) not in TARGETS:
        raise UsageError(
            f"A check can't run on {typed!r}.{did_you_mean(typed, TARGETS)} It needs a target that runs "
            f"kernels: {', '.join(TARGETS)}."
        )
    return target


def choose_target(target: str | None, packages: Mapping[str, str]) -> str:
    """Returns `cuda` or `interpreter`. Raises UnableError if `cuda` is asked for and can't run."""
    target = target and known_target(target)
    no_gpu = why_no_gpu(packages.get("torch", ""))
    if target == "cuda":
        if no_gpu:
            raise UnableError(f"The cuda target can't run here: {no_gpu}. Try --target interpreter.")
        return target
    asked = target == "interpreter" or os.environ.get("TRITON_INTERPRET") == "1"
    return "interpreter" if asked or no_gpu else "cuda"
