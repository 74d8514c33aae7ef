"""Writes a program as a script that needs only torch, and is also a case."""

from ..fuzzer import Failure, docstring
from .program import LAYOUTS, Graph, Input, Values

SCRIPT = """\
{docstring}
from math import inf, nan, prod
import torch

KIND = "promise"
TARGETS = ["inductor"]

{function}

def run(function, device):
    def tensor(shape, dtype, cycle, odd={{}}):
        lanes = [odd.get(i, cycle[i % len(cycle)]) for i in range(prod(shape))]
        return torch.tensor(lanes, dtype=dtype, device=device).reshape(shape)
{run}

def check(target=None):
    device = target.device if target else "{device}"
{check}

if __name__ == "__main__":
    check()
"""
FORWARD = "return function({names}), {names}"
BACKWARD = """\
y = function({names})
y.backward((torch.arange(y.numel()) % 3 + 1).reshape(y.shape).to(y))
return y, {gradients}"""
COMPARE = """\
want, got = run(f, device), run({compiled}, device)
torch.testing.assert_close(got, want, rtol={relative}, atol={absolute}, equal_nan=True)"""
REJECT = """\
try:
    got = str(run({compiled}, device)[0])
except (IndexError, RuntimeError):
    return
raise AssertionError(f"eager rejects the index, but compiled code gave {{got}}")"""


def script(graph: Graph, failure: Failure, device: str, how: str = "") -> str:
    (trial,) = graph.trials
    names = ", ".join(each.name for each in graph.inputs)
    lines = [
        _assignment(each, values, graph.backward) for each, values in zip(graph.inputs, trial, strict=True)
    ]
    gradients = ", ".join(f"{each.name}.grad" for each in graph.inputs if each.dtype.is_floating_point)
    lines.append((BACKWARD if graph.backward else FORWARD).format(names=names, gradients=gradients))
    allowed = failure.detail
    options = "".join(f", {name}=True" for name, chosen in graph.compile_options.items() if chosen)
    check = (REJECT if graph.stray else COMPARE).format(
        compiled=f"torch.compile(f{options})",
        relative=allowed.relative if allowed else 0.05,
        absolute=allowed.absolute if allowed else 0.05,
    )
    operations = ", ".join(dict.fromkeys(step.operation for step in graph.steps if step.operation))
    return SCRIPT.format(
        docstring=docstring(f"Compiled {operations} should do as eager does. Seen: {failure.summary}.{how}"),
        function=graph.source("f"),
        run=_indented("\n".join(lines)),
        device=device,
        check=_indented(check),
    )


def _assignment(tensor: Input, values: Values, backward: bool) -> str:
    odd = f", {values.at(tensor.size)}" if values.at(tensor.size) else ""
    made = f"tensor({list(tensor.shape)}, {tensor.dtype}, {list(values.cycle[: max(tensor.size, 1)])}{odd})"
    gradient = ".requires_grad_()" if backward and tensor.dtype.is_floating_point else ""
    return f"{tensor.name} = {LAYOUTS[tensor.layout].format(made)}{gradient}"


def _indented(text: str) -> str:
    return "\n".join(f"    {line}" for line in text.splitlines())
