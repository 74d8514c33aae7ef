"""The switches that are worth trying for a failing run. Each is a few lines of Python: its own workaround."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from oddlane.jobs.explain.result import Layer, SwitchKind
from oddlane.jobs.explain.trace import Trace, Value

INDUCTOR = "torch._inductor.config"
FUSION: dict[str, Value] = {"max_fusion_size": 1, "epilogue_fusion": False, "prologue_fusion": False}
INDUCTOR_OPTIONS: dict[str, Value] = {
    "cpp.simdlen": 1,
    "triton.persistent_reductions": False,
    "split_reductions": False,
    "inplace_buffers": False,
    "allow_buffer_reuse": False,
}
"""Beside those that CompilerBisector lists."""
OWNERS: dict[str, Layer] = {"_dynamo": "dynamo", "_functorch": "aot-autograd", "_inductor": "inductor"}
NEEDED_PASSES = re.compile(r"to_llvm|to_ttgpuir|to_cf$|^allocate_")
"""No kernel compiles without these."""
PREPARING_PASSES = re.compile(
    r"canonicaliz|cse$|dce$|licm$|^(sccp|inliner|coalesce|remove_layout_conversions)$"
)
"""These tidy the IR or choose layouts, so switching one off often hides the fault of another."""

# No switch is part of a cache's key, and a user who pastes one has just cached the wrong code.
FRESH_GRAPHS = f"{INDUCTOR}.fx_graph_cache = False  # It may hold the wrong code."
FRESH_KERNELS = (
    'os.environ["TRITON_CACHE_DIR"] = tempfile.mkdtemp()  # The usual cache may hold the wrong code.'
)
IN_THIS_PROCESS = f"{INDUCTOR}.compile_threads = 1  # Its compile workers would not see this change."


@dataclass(frozen=True)
class Candidate:
    kind: SwitchKind
    name: str
    layer: Layer
    compiler: Literal["torch", "triton"]
    imports: tuple[str, ...]
    lines: tuple[str, ...]
    last_lines: tuple[str, ...] = ()
    prepares: bool = False


Group = tuple[Candidate, ...]
"""Switches that are applied together."""


def workaround(group: Group) -> str:
    lines = [
        *(line for each in group for line in each.lines),
        *(line for each in group for line in each.last_lines),
    ]
    return "\n".join([imports_of(group), "", *dict.fromkeys(lines), ""])


def imports_of(group: Group) -> str:
    imports = {line for each in group for line in each.imports}
    return "\n".join(sorted(imports, key=lambda line: (line.startswith("from"), line)))


def back_end(name: str | None) -> Candidate:
    """Selects a back end of `torch.compile`, to find the layer. None turns `torch.compile` off."""
    given = {"backend": name, "mode": None, "options": None} if name else {"disable": True}
    return _compile_argument(name or "disable", given)


def torch_switches(failing: Trace, good: Trace | None, layer: Layer) -> list[Group]:
    """Lists torch's switches in groups, later stages first, since an earlier one may only feed the fault."""
    used = failing.used
    listed = used["bisector-option"] | {
        f"{INDUCTOR}.{name}": value for name, value in INDUCTOR_OPTIONS.items()
    }
    options = [
        *_options("fusion", {f"{INDUCTOR}.{name}": value for name, value in FUSION.items()}, failing),
        *_options("option", listed, failing),
    ]
    passes = [
        *used["fx-pass"],
        *[failing.stopped_pass] * any(each.startswith("fx:") for each in failing.stopped),
    ]
    groups = [
        [*_options("default", _earlier_defaults(failing, good, "torch."), failing)],
        [each for each in options if layer in ("inductor", "unknown", each.layer)],
        [*map(_lowering, used["lowering"])] * (layer in ("inductor", "unknown")),
        [*map(_fx_pass, dict.fromkeys(reversed(passes)))] * (layer in ("inductor", "unknown")),
        [
            _decomposition(name, str(home))
            for name, home in used["decomposition"].items()
            if layer != "dynamo"
        ],
        [_compile_argument("dynamic", {"dynamic": False})] * bool(used["dynamic"]),
        [_compile_argument("mode", {"mode": None, "options": None})] * bool(used["mode"]),
    ]
    return [tuple(group) for group in groups if group]


def triton_switches(failing: Trace, good: Trace | None, other_tools: Path | None) -> list[Group]:
    """Lists Triton's switches, later stages first. Each is alone, since few passes can be off together."""
    found: list[Candidate] = []
    if failing.reached("cubin"):
        found += [_other_ptxas(other_tools)] if other_tools else []
        found.append(_variable("DISABLE_PTXAS_OPT", "ptxas"))
    if failing.reached("llir") and not failing.stopped_pass:
        found.append(_variable("DISABLE_LLVM_OPT", "llvm"))
    defaults = _earlier_defaults(failing, good, "triton.")
    found += [_triton_option("default", name, value) for name, value in defaults.items()]
    found += _triton_passes(failing)
    if not failing.stopped_stage:
        fused = [
            name for name, value in failing.options.items() if name.endswith(".enable_fp_fusion") and value
        ]
        found += [_triton_option("option", name, False) for name in fused if name not in defaults]
    imports, last_lines = ["import os", "import tempfile"], [FRESH_KERNELS]
    if failing.used["dynamo"]:
        imports, last_lines = [*imports, f"import {INDUCTOR}"], [*last_lines, FRESH_GRAPHS, IN_THIS_PROCESS]
    return [(replace(each, imports=(*each.imports, *imports), last_lines=(*last_lines,)),) for each in found]


def pass_name(path: str) -> str:
    """`coalesce` for `passes.ttgpuir.add_coalesce`."""
    return path.rpartition(".")[2].removeprefix("add_")


def _earlier_defaults(failing: Trace, good: Trace | None, prefix: str) -> dict[str, Value]:
    """The good release's value of each option that differs. One that it lacks was, in effect, off."""
    earlier = {
        name: value for name, value in (good.options if good else {}).items() if name.startswith(prefix)
    }
    now = {name: value for name, value in failing.options.items() if name.startswith(prefix) and earlier}
    wanted = {name: earlier.get(name, False if value is True else value) for name, value in now.items()}
    return {name: value for name, value in wanted.items() if value != now[name]}


def _options(kind: SwitchKind, values: dict[str, Value], failing: Trace) -> Iterator[Candidate]:
    """Makes a switch of each option, unless this release lacks it or already has that value."""
    for option, value in values.items():
        module, _, name = option.partition(".config.")
        if failing.options.get(option, value) != value and (
            layer := OWNERS.get(module.removeprefix("torch."))
        ):
            yield _for_torch(kind, name, layer, [f"import {module}.config"], [f"{option} = {value!r}"])


def _for_torch(
    kind: SwitchKind, name: str, layer: Layer, imports: Sequence[str], lines: Sequence[str]
) -> Candidate:
    return Candidate(kind, name, layer, "torch", (f"import {INDUCTOR}", *imports), (*lines,), (FRESH_GRAPHS,))


def _compile_argument(name: str, given: object) -> Candidate:
    line = f"torch.compile = lambda *args, old=torch.compile, **given: old(*args, **given | {given!r})"
    return Candidate("option", name, "unknown", "torch", ("import torch",), (line,), prepares=True)


def _fx_pass(name: str) -> Candidate:
    """Switches off an FX pass through CompilerBisector's hook. Its state file is never written."""
    lines = [
        "switched_off = set()",
        "CompilerBisector.disable_subsystem = lambda _, part, name=str: (name() or part) in switched_off",
        f"switched_off.add({name!r})",
    ]
    imports = ["from torch._inductor.compiler_bisector import CompilerBisector"]
    return _for_torch("pass", name, "inductor", imports, lines)


def _lowering(operator: str) -> Candidate:
    line = f"lowerings[torch.ops.{operator}] = fallback_handler(torch.ops.{operator})"
    imports = ["from torch._inductor.lowering import fallback_handler, lowerings"]
    return _for_torch("lowering", operator, "inductor", imports, [line])


def _decomposition(operator: str, home: str) -> Candidate:
    lines = [
        f"select_decomp_table().pop(torch.ops.{operator}, None)",
        f"lowerings.setdefault(torch.ops.{operator}, fallback_handler(torch.ops.{operator}))",
    ]
    imports = [
        "from torch._inductor.decomposition import select_decomp_table",
        "from torch._inductor.lowering import fallback_handler, lowerings",
    ]
    layer: Layer = "inductor" if home.startswith("torch._inductor") else "aot-autograd"
    return _for_torch("decomposition", operator, layer, imports, lines)


def _triton_passes(failing: Trace) -> Iterator[Candidate]:
    paths = [*failing.used["triton-pass"], *[failing.stopped_pass] * bool(failing.stopped_stage)]
    by_name = defaultdict(list)
    for path in dict.fromkeys(filter(None, reversed(paths))):
        by_name[pass_name(path)].append(path)
    for name, paths in by_name.items():
        if not NEEDED_PASSES.search(name):
            imports = tuple(f"from triton._C.libtriton import {path.partition('.')[0]}" for path in paths)
            lines = tuple(f"{path} = lambda *args, **kwargs: None" for path in paths)
            prepares = bool(PREPARING_PASSES.search(name))
            yield Candidate("pass", name, "triton-passes", "triton", imports, lines, prepares=prepares)


def _triton_option(kind: SwitchKind, option: str, value: Value) -> Candidate:
    backend, name = option.split(".")[-2:]
    lines = (
        f"compiler = backends[{backend!r}].compiler",
        "compiler.parse_options = lambda self, given, old=compiler.parse_options: "
        f"old(self, given | {{{name!r}: {value!r}}})",
    )
    layer: Layer = "llvm" if name == "enable_fp_fusion" else "unknown"
    return Candidate(kind, name, layer, "triton", ("from triton.backends import backends",), lines)


def _variable(name: str, layer: Layer) -> Candidate:
    return Candidate("option", name, layer, "triton", (), (f'os.environ["{name}"] = "1"',))


def _other_ptxas(tools: Path) -> Candidate:
    lines = [
        f'os.environ["TRITON_{tool.name.upper().replace("-", "_")}_PATH"] = {str(tool)!r}'
        for tool in sorted(tools.glob("ptxas*"))
    ]
    comment = "# The ptxas of the good release, from triton/backends/nvidia/bin in its wheel."
    return Candidate("tool", "ptxas", "ptxas", "triton", (), (comment, *lines))
