"""Records the launches and compiled graphs of a program, each as the parts of a script that repeats it."""

import ast
import atexit
import base64
import inspect
import io
import re
import sys
import textwrap
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..patching import after_import, wrap
from . import TOLERANCE, literals, trial

MOST_KERNELS = 8
MOST_BYTES = 2 << 20
"""Of a tensor that is passed on as it is."""
DYNAMOS_WORDS = re.compile(r"^[lg]_|self_|(?<![a-z])(?:modules|parameters|buffers|stack)_|_+$")


@dataclass
class Launch:
    index: int
    kernel: Any
    grid: Any
    arguments: dict[str, Any]
    """With copies of the tensors. Those that were one tensor still are."""

    def parts(self, exactly: bool) -> dict[str, Any]:
        definitions = {
            "torch": "import torch",
            "triton": "import triton",
            "tl": "import triton.language as tl",
        }
        inputs, variables, passed = {}, {}, []
        for name, value in self.arguments.items():
            if not literals.is_tensor(value):
                passed.append(f"{name}={_written(value, definitions)}")
                continue
            if id(value) not in variables:
                variables[id(value)] = variable = name
                inputs[variable] = _forms(value, exactly)
            passed.append(
                f"{name}={variables[id(value)]}" if "=" in "".join(passed) else variables[id(value)]
            )
        call = f"{_written(self.kernel, definitions)}[{literals.plain(self.grid)}]({', '.join(passed)})"
        return _parts("launch", self.index, [*definitions.values()], inputs, call)


class Recorder:
    """Keeps the last launch of each kernel, and the first graph whose result is not that of eager mode."""

    def __init__(self, raises: bool, fix: tuple[int, str] | None = None) -> None:
        """`raises`: the fault is an exception or a crash, so the very last launch or graph has it.
        `fix` gives one launch these outputs, or runs one graph in eager mode."""
        self._raises, self._fix = raises, fix
        self._count = 0
        self._launches: dict[Any, Launch] = {}
        self._graph: dict[str, Any] | None = None
        self._is_busy = False
        after_import("triton", lambda: wrap(sys.modules["triton.runtime.jit"].JITFunction, "run", self._run))
        after_import("triton.runtime.interpreter", self._hook_interpreter)
        after_import("torch", self._hook_inductor)
        if not raises:
            atexit.register(self._answer)

    def _hook_interpreter(self) -> None:
        def indexed(original: Callable[..., Any], kernel: Any, grid: Any) -> Callable[..., Any]:
            def launch(_: Any, *args: Any, grid: Any, **named: Any) -> Any:
                return original(kernel, grid)(*args, **named)

            return lambda *args, **named: self._run(launch, kernel, *args, grid=grid, **named)

        for name, wrapper in (("run", self._run), ("__getitem__", indexed)):
            wrap(sys.modules["triton.runtime.interpreter"].InterpretedFunction, name, wrapper)

    def _hook_inductor(self) -> None:
        wrap(sys.modules["torch"]._TorchCompileInductorWrapper, "__call__", self._compile)

    def _answer(self) -> None:
        found = [self._graph] if self._graph else []
        for launch in [*self._launches.values()][::-1][:MOST_KERNELS]:
            with suppress(Exception):
                found.append(launch.parts(exactly=True))
        trial.answer({"count": self._count, "found": found})

    def _run(self, original: Callable[..., Any], kernel: Any, *args: Any, **named: Any) -> Any:
        if self._is_busy:
            return original(kernel, *args, **named)
        self._count += 1
        given = dict(zip(kernel.arg_names, args, strict=False)) | named
        grid, _ = given.pop("grid"), given.pop("warmup", None)
        tensors = {each.data_ptr(): _reach(each) for each in given.values() if literals.is_tensor(each)}
        with suppress(Exception):
            copies = {address: each.clone() for address, each in tensors.items()}
            kept = {k: copies[v.data_ptr()] if literals.is_tensor(v) else v for k, v in given.items()}
            launch = Launch(self._count, kernel, tuple(grid(given) if callable(grid) else grid), kept)
            self._launches.pop(kernel.fn, None)
            self._launches[kernel.fn] = launch
            if self._raises:
                trial.answer({"count": self._count, "found": [launch.parts(exactly=False)]})
        self._is_busy = True
        try:
            result = original(kernel, *args, **named)
        finally:
            self._is_busy = False
        if self._fix and self._fix[0] == self._count:
            for tensor, right in zip(tensors.values(), unpacked(self._fix[1]), strict=True):
                tensor.data.copy_(right)
        return result

    def _compile(
        self, original: Callable[..., Any], backend: Any, graph: Any, inputs: Any, **more: Any
    ) -> Any:
        self._count += 1
        index, code = self._count, graph.code
        if self._fix:
            return graph.forward if self._fix[0] == index else original(backend, graph, inputs, **more)
        if self._raises:
            with suppress(Exception):
                trial.answer({"count": index, "found": [_graph_parts(index, code, inputs, backend, None)]})
            return original(backend, graph, inputs, **more)
        eager = sys.modules["copy"].deepcopy(graph)  # Inductor rewrites the graph in place.
        compiled = original(backend, graph, inputs, **more)

        def compared(*args: Any) -> Any:
            if not self._graph:
                with suppress(Exception):
                    pairs = zip(compiled(*_copies(args)), eager(*_copies(args)), strict=True)
                    wrong = next(at for at, pair in enumerate(pairs) if _differing(*pair).any())
                    self._graph = _graph_parts(index, code, _copies(args), backend, wrong)
            return compiled(*args)

        return compared


def send(*tensors: Any) -> None:
    trial.answer(packed(tensors))


def compare(right: str, *tensors: Any) -> None:
    """Answers with the first element that differs: its tensor, its index and its right value."""
    for at, (got, want) in enumerate(zip(tensors, unpacked(right), strict=True)):
        if places := _differing(got, want).nonzero()[:1].tolist():
            trial.answer([at, places[0], literals.plain(want[tuple(places[0])].item(), 6)])
            return


def narrow(definitions: str, *values: Any) -> None:
    """Answers with the first operation of a graph whose compiled result is wrong, as a graph of its own."""
    tree: Any = ast.parse(definitions)
    function = tree.body[-1]
    steps = [each for each in function.body if isinstance(each, ast.Assign)]
    results = [ast.unparse(each.targets[0]) for each in steps]
    function.body[-1] = ast.parse(f"return ({', '.join(results)},)").body[0]
    exec(ast.unparse(tree), space := dict[str, Any]())
    got, want = (
        sys.modules["torch"].compile(space["graph"])(*_copies(values)),
        space["graph"](*_copies(values)),
    )
    known = dict(zip([*(each.arg for each in function.args.args), *results], [*values, *want], strict=True))
    for step, name, wrong in zip(steps, results, got, strict=True):
        if literals.is_tensor(wrong) and _differing(wrong, known[name]).any():
            read = [
                *dict.fromkeys(
                    n.id for n in ast.walk(step.value) if isinstance(n, ast.Name) and n.id in known
                )
            ]
            one = f"def graph({', '.join(read)}):\n    return {ast.unparse(step.value)}"
            inputs = {each: _forms(known[each], exactly=True) for each in read}
            call = f"torch.compile(graph)({', '.join(read)})"
            trial.answer(_parts("graph", 0, [*map(ast.unparse, tree.body[:-1]), one], inputs, call))
            return


def packed(data: Any) -> str:
    sys.modules["torch"].save(data, buffer := io.BytesIO())
    return base64.b64encode(buffer.getvalue()).decode()


def unpacked(text: str) -> Any:
    return sys.modules["torch"].load(io.BytesIO(base64.b64decode(text)), weights_only=True)


def _differing(got: Any, want: Any) -> Any:
    if not want.is_floating_point():
        return got != want
    return ~got.double().isclose(want.double(), rtol=TOLERANCE, atol=TOLERANCE, equal_nan=True)


def _reach(tensor: Any) -> Any:
    """The memory from a tensor's first element to its last, which is what a kernel sees of it."""
    if tensor.is_contiguous():
        return tensor.detach()
    length = 1 + sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    return tensor.detach().as_strided((length,), (1,))


def _copies(values: Any) -> list[Any]:
    tracked = sys.modules["torch"].is_grad_enabled()
    return [
        v.detach().clone().requires_grad_(v.requires_grad and tracked) if literals.is_tensor(v) else v
        for v in values
    ]


def _forms(tensor: Any, exactly: bool) -> dict[str, Any]:
    """Python for tensors like it, the simplest first, and for the tensor itself if that is small enough."""
    if not literals.is_tensor(tensor):
        return {"forms": [literals.plain(tensor) or str(int(tensor))]}
    is_small = exactly and tensor.numel() * tensor.element_size() <= MOST_BYTES
    own = f"__import__('{__name__}', fromlist=['']).unpacked('{packed(tensor)}')" if is_small else None
    return {
        "forms": [*literals.stand_ins(tensor), *filter(None, [literals.exact(tensor, longest=600)])],
        "exact": own,
    }


def _parts(
    kind: str, index: int, definitions: list[str], inputs: dict[str, Any], call: str
) -> dict[str, Any]:
    imports_first = sorted(definitions, key=lambda each: not each.startswith(("import ", "from ")))
    return {
        "kind": kind,
        "index": index,
        "definitions": "\n".join(imports_first),
        "inputs": inputs,
        "call": call,
    }


def _written(value: Any, definitions: dict[str, str]) -> str:
    """Python for an argument or a global of a kernel. Adds the definitions that it needs."""
    kind = type(value).__name__
    if kind == "constexpr":
        return f"tl.constexpr({_written(value.value, definitions)})"
    if kind == "dtype" and hasattr(value, "codegen_name"):
        return f"tl.{value.codegen_name()}"
    if kind in ("JITFunction", "InterpretedFunction"):
        _define(value.fn, definitions)
        return str(value.fn.__name__)
    if text := literals.plain(value):
        return text
    raise TypeError(f"a {kind} can't be written as Python")


def _define(function: Any, definitions: dict[str, str]) -> None:
    if (own := function.__name__) in definitions:
        return
    definitions[own] = ""
    tree: Any = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    tree.decorator_list = [ast.parse("triton.jit", mode="eval").body]
    definitions[own] = ast.unparse(tree)
    outer = {**function.__globals__, **inspect.getclosurevars(function).nonlocals}
    read = {each.id for each in ast.walk(tree) if isinstance(each, ast.Name)}
    for name in sorted(read & outer.keys() - {*function.__code__.co_varnames} - definitions.keys()):
        if inspect.ismodule(value := outer[name]):
            definitions[name] = f"import {value.__name__} as {name}"
        elif (module := getattr(value, "__module__", "")).startswith("triton.") and hasattr(
            value, "__name__"
        ):
            definitions[name] = f"from {module} import {value.__name__} as {name}"
        elif (text := _written(value, definitions)) != name:
            definitions[name] = f"{name} = {text}"


def _graph_parts(index: int, code: str, values: Any, backend: Any, output: int | None) -> dict[str, Any]:
    """Dynamo's graph as a plain function, with the names that the model had."""
    function: Any = next(each for each in ast.parse(code).body if isinstance(each, ast.FunctionDef))
    function.name, function.returns, function.args.args = "graph", None, function.args.args[1:]
    function.body = [each for each in function.body if not ast.unparse(each).endswith(" = None")]
    if output is not None:
        function.body[-1].value = function.body[-1].value.elts[output]
    plainer: dict[str, str] = {}
    for parameter in function.args.args:
        name = DYNAMOS_WORDS.sub("", parameter.arg.lower()).lstrip("_0123456789") or "x"
        name += f"_{len(plainer)}" * (name in plainer.values() or bool(re.search(rf"\b{name}\b", code)))
        plainer[parameter.arg] = plainer[parameter.arg.lower()] = name
        parameter.arg, parameter.annotation = name, None
    for node in (each for each in ast.walk(function) if isinstance(each, ast.Name)):
        node.id = plainer.get(node.id, node.id)
    function.body = [each for each in function.body if not re.fullmatch(r"(\w+) = \1", ast.unparse(each))]
    inputs = {
        parameter.arg: _forms(value, exactly=output is not None)
        for parameter, value in zip(function.args.args, values, strict=True)
    }
    text = ast.unparse(function).replace("torch._C._nn.", "torch.nn.functional.")
    options = {"options": backend.config or None, "dynamic": backend.dynamic}
    asked = "".join(f", {name}={value!r}" for name, value in options.items() if value is not None)
    known = [
        "import torch",
        *["from torch import device, inf, nan"] * bool(re.search(r"\b(device\(|inf|nan)\b", text)),
    ]
    return _parts("graph", index, [*known, text], inputs, f"torch.compile(graph{asked})({', '.join(inputs)})")
