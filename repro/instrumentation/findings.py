"""Converts a verdict to dictionaries in the shape of `jobs.check.result.Finding`."""

import linecache
import textwrap
from collections.abc import Iterator, Sequence
from types import FrameType
from typing import Any

import torch

from ..emulation.queries import PROPERTIES
from .judge import Verdict
from .launch import KIND_OF, Cause, Launch, Output, Stray, Suspect
from .memory import Buffer, leaves
from .overflow import did_wrap, would_wrap
from .provenance import generated_from, original_site
from .races import Race
from .search import Change
from .sites import Site
from .unwritten import Allocation

Facts = dict[str, Any]


def findings(launch: Launch, verdict: Verdict) -> Iterator[tuple[Site, Facts]]:
    for (site, cause), change in sorted(verdict.guilty.items(), key=lambda item: item[0]):
        yield site, _guilty(launch, site, cause, verdict.first_run.suspects[cause][site], change)
    for site, race in sorted(verdict.races.items()):
        yield site, _race(launch, race)
    wrapped: set[Site] = set()
    for site, buffer in sorted(verdict.strays.items()):
        stray = verdict.first_run.strays[site]
        products = did_wrap(verdict.first_run.offsets, site, buffer, stray.address)
        wrapped.update(products)
        related = [_related("the 32-bit product", launch, product) for product in products]
        finding = _finding(
            "out-of-bounds-write" if site.writes else "out-of-bounds-read", launch, site, related
        )
        yield site, finding | {"stray": _stray(site, buffer, stray) | {"wrapped": bool(products)}}
    for product, offset in would_wrap(verdict.first_run.offsets) if "index-overflow" in launch.checks else ():
        if product not in wrapped and not _is_sized_by_the_device(launch, offset.buffer.tensor):
            finding = _finding(
                "index-overflow", launch, product, [_related("the access", launch, offset.access)]
            )
            yield product, finding | {"cell": {"element": offset.buffer.name}}


def _is_sized_by_the_device(launch: Launch, tensor: torch.Tensor) -> bool:
    """Whether it holds a persistent kernel's partial results, whose rows don't grow with the input."""
    gpu = torch.cuda.get_device_properties(launch.device) if launch.device.type == "cuda" else PROPERTIES
    count, rows = gpu.multi_processor_count, len(tensor) if tensor.dim() > 1 else 0
    # An input may have that many rows by chance: often if it is a power of two, and then the others do too.
    by_chance = count.bit_count() == 1 or all(
        len(each.tensor) == rows for each in launch.memory.buffers if each.tensor.dim() > 1
    )
    return rows in (count, 2 * count, 4 * count) and rows in launch.grid and not by_chance


def unwritten_output(launch: Launch, output: Output, holes: torch.Tensor, allocation: Allocation) -> Facts:
    """Prepares a finding, which is reported only if torch reads the output and `read_by` completes it."""
    first = torch.unravel_index(holes.flatten().view(torch.uint8).argmax(), holes.shape or (1,))
    element = f"{output.name}[{', '.join(str(int(index)) for index in first)}]"
    cell = {"element": element, "count": int(holes.sum()), "out_of": holes.numel()}
    return _finding("unwritten-output", launch, output.store, [_allocated(allocation)]) | {"cell": cell}


def read_by(finding: Facts, reader: FrameType) -> Facts:
    read = _line("torch's read", reader.f_code.co_filename, reader.f_lineno)
    return finding | {"related": [read, *finding["related"]]}


def _guilty(launch: Launch, site: Site, cause: Cause, suspect: Suspect, change: Change | None) -> Facts:
    facts: Facts = {"wrong": change and _wrong(launch, site, change, suspect.dtype)}
    if suspect.buffer is None:
        return _finding(KIND_OF[cause], launch, site) | facts
    facts["cell"] = {"element": _element(launch, suspect.buffer, suspect.cell)}
    if suspect.store:
        return _finding("race", launch, suspect.store, [_related("the load", launch, site)]) | facts
    allocation = launch.marks.allocations.get(suspect.buffer) if cause == "unwritten" else None
    return _finding(KIND_OF[cause], launch, site, [_allocated(allocation)] if allocation else []) | facts


def _race(launch: Launch, race: Race) -> Facts:
    conflict = race.conflict
    writer, other = conflict.sites
    facts = {
        "programs": conflict.programs,
        "other": other.operation,
        "element": _element(launch, race.buffer, race.cell),
        "values": [_number(value) for value in race.values],
    }
    cell = {"element": _element(launch, conflict.buffer, conflict.cell)}
    finding = _finding("race", launch, writer, [_related("the other access", launch, other)])
    return finding | {"race": facts, "cell": cell}


def _related(role: str, launch: Launch, site: Site) -> Facts:
    original = original_site(site, launch.kernel)
    return {"role": role, "file": original.file, "line": original.line, "source": _source(original)}


def _allocated(allocation: Allocation) -> Facts:
    return _line("the allocation", allocation.file, allocation.line)


def _line(role: str, file: str, line: int) -> Facts:
    return {"role": role, "file": file, "line": line, "source": linecache.getline(file, line).strip()}


def _source(site: Site) -> str:
    return textwrap.dedent("".join(site.lines)).rstrip()


def _arguments(launch: Launch) -> dict[str, str]:
    return {name: _shown(value) for argument in launch.arguments for name, value in leaves(*argument)}


def _finding(kind: str, launch: Launch, site: Site, related: Sequence[Facts] = ()) -> Facts:
    original = original_site(site, launch.kernel)
    return {
        "kind": kind,
        "kernel": launch.kernel,
        "file": original.file,
        "line": original.line,
        "source": _source(original),
        "related": related,
        "silence": original.silence,
        "grid": launch.grid,
        "arguments": _arguments(launch),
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
    element = _element(launch, change.buffer, change.cell)
    return facts | {"element": element, "clean": _number(change.clean), "poisoned": _number(change.poisoned)}


def _number(value: object) -> str:
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def _element(launch: Launch, buffer: Buffer, position: int) -> str:
    """Names a cell by its index in the first view that holds it, or else by its offset from the first."""
    views = [buffer, *launch.memory.views_of(buffer)]
    for view in views:
        if (
            view.tensor.dtype == views[0].tensor.dtype
            and (index := _index(view.tensor, position)) is not None
        ):
            return f"{view.name}[{', '.join(map(str, index))}]" if index else view.name
    offset = position - buffer.tensor.storage_offset()
    return f"{buffer.name} {'-' if offset < 0 else '+'} {abs(offset)}"


def _index(tensor: torch.Tensor, position: int) -> list[int] | None:
    rest = position - tensor.storage_offset()
    index = [0] * tensor.dim()
    for axis in sorted(range(tensor.dim()), key=tensor.stride, reverse=True):
        if tensor.stride(axis) and rest > 0:
            index[axis] = min(rest // tensor.stride(axis), tensor.size(axis) - 1)
            rest -= index[axis] * tensor.stride(axis)
    return index if rest == 0 else None


def _stray(site: Site, buffer: Buffer, stray: Stray) -> Facts:
    pointer, size = buffer.tensor.data_ptr(), buffer.tensor.element_size()
    return {
        "argument": buffer.name,
        "offset": (stray.address - pointer) // size,
        "first": (buffer.start - pointer) // size,
        "last": (buffer.end - pointer) // size - 1,
        "lanes": stray.lanes,
        "bounds": site.call.bounds if site.call else "none",
    }
