"""A verdict as plain facts, in the shape of `jobs.check.result.Finding`."""

import textwrap
from collections.abc import Iterator
from typing import Any

import torch

from .judge import Change, Verdict
from .launch import Launch
from .memory import Buffer, leaves
from .provenance import generated_from, original_site
from .sites import Site

Facts = dict[str, Any]


def findings(launch: Launch, verdict: Verdict) -> Iterator[tuple[Site, Facts]]:
    for site, change in sorted(verdict.undefined.items()):
        wrong = _wrong(launch, site, change, verdict.first_run.undefined[site])
        yield site, _finding("undefined-lane", launch, site) | {"wrong": wrong}
    for site, (buffer, address) in sorted(verdict.strays.items()):
        kind = "out-of-bounds-write" if site.writes else "out-of-bounds-read"
        yield site, _finding(kind, launch, site) | {"stray": _stray(buffer, address)}


def arguments(launch: Launch) -> dict[str, str]:
    return {name: _shown(value) for argument in launch.arguments for name, value in leaves(*argument)}


def _finding(kind: str, launch: Launch, site: Site) -> Facts:
    original = original_site(site, launch.kernel)
    return {
        "kind": kind,
        "kernel": launch.kernel,
        "file": original.file,
        "line": original.line,
        "source": textwrap.dedent("".join(original.lines)).rstrip(),
        "silence": original.silence,
        "grid": launch.grid,
        "arguments": arguments(launch),
        "generated": generated_from(launch.kernel),
    }


def _shown(value: Any) -> str:
    if not isinstance(value, torch.Tensor):
        return str(value)[:60]
    shape = f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}"
    return shape if value.is_contiguous() else f"{shape} with strides {list(value.stride())}"


def _wrong(launch: Launch, site: Site, change: Change, dtype: torch.dtype) -> Facts:
    facts = {
        "poison": change.poison.shown(dtype),
        "effect": change.effect,
        "together_with": sorted(other.line for other in change.sites - {site}),
    }
    if change.buffer is None:
        return facts
    views = [buffer for buffer in launch.memory.buffers if buffer == change.buffer]
    element = _element([change.buffer, *views], change.position)
    return facts | {"element": element, "clean": _number(change.clean), "poisoned": _number(change.poisoned)}


def _number(value: object) -> str:
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def _element(views: list[Buffer], position: int) -> str:
    """By its index in the first view that holds it, or else by its offset from the first."""
    for view in views:
        if (
            view.tensor.dtype == views[0].tensor.dtype
            and (index := _index(view.tensor, position)) is not None
        ):
            return f"{view.name}[{', '.join(map(str, index))}]" if index else view.name
    return f"{views[0].name} + {position - views[0].tensor.storage_offset()}"


def _index(tensor: torch.Tensor, position: int) -> list[int] | None:
    rest = position - tensor.storage_offset()
    index = [0] * tensor.dim()
    for axis in sorted(range(tensor.dim()), key=tensor.stride, reverse=True):
        if tensor.stride(axis) and rest > 0:
            index[axis] = min(rest // tensor.stride(axis), tensor.size(axis) - 1)
            rest -= index[axis] * tensor.stride(axis)
    return index if rest == 0 else None


def _stray(buffer: Buffer, address: int) -> Facts:
    pointer, size = buffer.tensor.data_ptr(), buffer.tensor.element_size()
    return {
        "argument": buffer.name,
        "offset": (address - pointer) // size,
        "first": (buffer.start - pointer) // size,
        "last": (buffer.end - pointer) // size - 1,
    }
