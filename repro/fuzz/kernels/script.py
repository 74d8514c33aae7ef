"""Writes a kernel as a script that needs only Triton and torch, and is also a case."""

import re

from ..fuzzer import Failure, docstring
from . import reference
from .program import ELEMENTS, Kernel

GPUS = {"ptx": ("cuda", 90, 32), "amdgcn": ("hip", "gfx942", 64)}
TOLERANCE = 0.001
IMPORTS = "import triton, triton.language as tl\nfrom triton.language.extra import libdevice"
SCRIPT = """\
{docstring}
{imports}
KIND = "promise"
TARGETS = ["{target}"]

{functions}

def check(target=None):
    {check}

if __name__ == "__main__":
    check()
"""


def torch_type(dtype: str) -> str:
    return "bool" if dtype == "int1" else dtype


def parameter_types(kernel: Kernel) -> list[str]:
    short = [
        each.replace("bfloat", "bf").replace("float", "fp").replace("uint", "u").replace("int", "i")
        for each in kernel.buffer_types
    ]
    return [*(f"*{each}" for each in short), "i32", "i32", "u1"]


def aligned(kernel: Kernel) -> list[bool]:
    """Which arguments a launch would mark as multiples of 16."""
    return [True, True, True, kernel.n % 16 == 0, False, False]


def jitted(kernel: Kernel) -> str:
    """One compilation serves every trial, whatever its `k`."""
    options = '(do_not_specialize=["k"])' if "k" in kernel.parameters else ""
    return f"@triton.jit{options}\n{kernel.source('kernel')}"


def script(kernel: Kernel, failure: Failure, target: str) -> str:
    source = kernel.source("kernel")
    imports = IMPORTS.splitlines()[: 1 + ("libdevice." in source)]
    if target in GPUS:
        check = _compilation(kernel, target)
    else:
        check = _launch(kernel, failure, target, source)
        imports[0] = imports[0].replace("import", "import torch,")
        imports[:0] = ["from math import inf, nan"] * bool(re.search(r"\b(inf|nan)\b(?!=)", "".join(check)))
    operations = ", ".join(dict.fromkeys(node.operation for node in kernel.root.walk() if node.operation))
    rule = "give the exact result" if failure.kind == "wrong" else "compile" if target in GPUS else "run"
    how = " Run it with TRITON_INTERPRET=1." if target == "interpreter" else ""
    functions = [*(f"@triton.jit\n{text}" for text in kernel.helpers().values()), jitted(kernel)]
    return SCRIPT.format(
        docstring=docstring(
            f"A kernel with {operations or 'a load'} should {rule}. Seen: {failure.summary}.{how}"
        ),
        imports="\n".join(imports),
        target=target,
        functions="\n\n".join(functions),
        check="\n    ".join(check),
    )


def _compilation(kernel: Kernel, target: str) -> list[str]:
    options = {"num_warps": kernel.options.num_warps, "num_stages": kernel.options.num_stages}
    places = [place for place, each in enumerate(kernel.arguments(*aligned(kernel)).values()) if each]
    signature = kernel.arguments(*parameter_types(kernel))
    return [
        f"aligned = {{(place,): [['tt.divisibility', 16]] for place in {places}}}",
        f"source = triton.compiler.ASTSource(kernel, {signature}, attrs=aligned)",
        f"triton.compile(source, triton.backends.compiler.GPUTarget{GPUS[target]}, {options})",
    ]


def _launch(kernel: Kernel, failure: Failure, target: str, source: str) -> list[str]:
    trial, options = kernel.trials[0], kernel.options
    lines = [f'device = target.device if target else "{"cpu" if target == "interpreter" else "cuda"}"']
    if "descriptor" in source:
        lines.append(
            "triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device=device))"
        )
    for name, cycle, dtype in zip(
        reference.BUFFERS, reference.cycles(trial), kernel.buffer_types, strict=True
    ):
        repeated = f"{list(cycle)} * {-(-ELEMENTS // len(cycle))}"
        if name in kernel.parameters:
            lines.append(f"{name} = torch.tensor({repeated}, dtype=torch.{torch_type(dtype)}, device=device)")
    tuning = f"num_warps={options.num_warps}, num_stages={options.num_stages}"
    arguments = kernel.arguments(*reference.BUFFERS, *map(str, (kernel.n, trial.k, trial.flag))).values()
    lines.append(f"kernel[({options.programs},)]({', '.join(arguments)}, {tuning})")
    if not failure.detail:
        return [*lines, "out.cpu()"]
    name, lanes = failure.detail
    lines.append(f"got, want = [{name}[lane].item() for lane in {list(lanes)}], {list(lanes.values())}")
    tolerance = TOLERANCE if isinstance(next(iter(lanes.values())), float) else 0
    return [
        *lines,
        f"torch.testing.assert_close(got, want, rtol={tolerance}, atol={tolerance}, equal_nan=True)",
    ]
