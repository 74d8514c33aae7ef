"""A kernel, as a tree of rules and as source text."""

import functools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from string import Template

from ..fuzzer import Item
from .rules import CARRIED, FLOATS, HELPERS

Shape = tuple[str, ...]
"""Each size is an expression in M, N and K, so that a kernel can be shrunk by its sizes."""

OPERAND = re.compile(r"\{(\d+)\}")
CHOICE = re.compile(r"\[\[(?!\[)(.*?)\]\]")
LONGEST_EXPRESSION = 80
MOST_LANES = 4096
# Each of x, y and out has this many elements. Loads stay below the slots, which stores and atomics get.
FIRST_SLOT, SLOT, SLOTS = 16384, 2 * MOST_LANES, 3
ELEMENTS = FIRST_SLOT + SLOTS * SLOT
PARAMETERS = ("x", "y", "out", "n", "k", "flag")
OPENS_A_LOOP = re.compile(r"for \$i|while .*\$i")


class InvalidError(Exception):
    """The tree is no kernel: a block or a type does not fit, or a loop's variable is used outside it."""


@dataclass(frozen=True)
class Node:
    operation: str
    """Empty for a plain load, and for what a loop carries."""
    template: str
    """A rule's, with its operands numbered."""
    choices: tuple[int, ...]
    type: str
    shape: Shape
    operands: tuple["Node", ...] = ()

    def chosen(self) -> str:
        """The template, with its choices made."""
        choices = iter(self.choices)
        return CHOICE.sub(lambda found: found[1].split("|")[next(choices)], self.template)

    def walk(self) -> Iterator["Node"]:
        yield self
        for operand in self.operands:
            yield from operand.walk()


@dataclass(frozen=True)
class Trial:
    floats: tuple[float, ...]
    integers: tuple[int, ...]
    """Each is repeated to fill its input."""
    k: int

    @property
    def flag(self) -> bool:
        return self.k % 2 == 1


@dataclass(frozen=True)
class Options:
    num_warps: int = 4
    num_stages: int = 3
    programs: int = 1


@dataclass(frozen=True)
class Kernel:
    root: Node
    sizes: tuple[int, int, int]
    float_type: str = "float32"
    integer_type: str = "int32"
    n: int = 5
    options: Options = field(default_factory=Options)
    trials: tuple[Trial, ...] = ()

    def type_name(self, symbol: str) -> str:
        names = {"F": self.float_type, "I": self.integer_type, "f32": "float32", "bool": "int1"}
        return names.get(symbol, "int32")

    @property
    def buffer_types(self) -> tuple[str, str, str]:
        """Of x, y and out."""
        return self.float_type, self.integer_type, self.type_name(self.root.type)

    @property
    def lanes_stored(self) -> int:
        """How many lanes of `out` it fills."""
        return math.prod(sizes_of(self.root.shape, self.sizes)) * self.options.programs

    def arguments(self, *values: Item) -> dict[str, Item]:
        """Of one value for each of `PARAMETERS`, those that it uses."""
        used = set(re.findall(r"\w+", _body(replace(self, trials=()))))
        return {name: value for name, value in zip(PARAMETERS, values, strict=True) if name in used}

    @property
    def parameters(self) -> list[str]:
        return list(self.arguments(*PARAMETERS))

    def source(self, name: str) -> str:
        return f"def {name}({', '.join(self.parameters)}):\n    {_body(replace(self, trials=()))}"

    def helpers(self) -> dict[str, str]:
        source = self.source("kernel")
        return {name: text for name, text in HELPERS.items() if re.search(rf"\b{name}\b", source)}


@functools.lru_cache(maxsize=64)
def _body(kernel: Kernel) -> str:
    return "\n    ".join(_Writer(kernel).body())


def sizes_of(shape: Shape, sizes: tuple[int, int, int]) -> list[int]:
    concrete = [eval(size, dict(zip("MNK", sizes, strict=True))) for size in shape]
    if len(shape) > 3 or not 0 < math.prod(concrete) <= MOST_LANES:
        raise InvalidError
    return concrete


class _Writer:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._preamble: dict[str, str] = {}
        self._lines: list[str] = []
        self._names = 0
        self._slots = 0

    def body(self) -> list[str]:
        root = self._kernel.root
        value = self._value(root, "", {})
        store = f"tl.store(out{self._per_program(root)} + {self._lanes(root.shape)}, {value})"
        return [*(f"{name} = {text}" for text, name in self._preamble.items()), *self._lines, store]

    def _value(self, node: Node, indent: str, loop: dict[str, str]) -> str:
        """An expression for the node, after the statements that it needs."""
        if node.template == CARRIED:
            if loop.get("holds") != f"{node.type} {node.shape}":
                raise InvalidError
            return loop["carried"]
        template = node.chosen()
        names = _Names(self, node, loop)
        if not re.search(r"\$r\b", template):
            text = self._line(node, template, template, indent, loop, names, {})
            writes = "$slot" in template
            return self._named(text, indent) if writes or len(text) > LONGEST_EXPRESSION else text
        names["r"] = self._new_name()
        inner = loop
        if OPENS_A_LOOP.search(template):
            names["i"] = names["r"].replace("v", "i")
            inner = {"carried": names["r"], "i": names["i"], "holds": f"{node.type} {node.shape}"}
        written: dict[int, str] = {}
        for line in template.split("\n"):
            deeper = line[: len(line) - len(line.lstrip())]
            text = self._line(
                node, line, template, indent + deeper, inner if deeper else loop, names, written
            )
            self._lines.append(indent + text)
        return names["r"]

    def _line(
        self,
        node: Node,
        line: str,
        template: str,
        indent: str,
        loop: dict[str, str],
        names: dict[str, str],
        written: dict[int, str],
    ) -> str:
        def operand(found: re.Match[str]) -> str:
            place = int(found[1])
            if place not in written:
                text = self._value(node.operands[place], indent, loop)
                once = template.count(found[0]) == 1
                written[place] = text if once or text.isidentifier() else self._named(text, indent)
            return written[place]

        text = OPERAND.sub(operand, Template(line).substitute(names))
        return re.sub(r"\b(\d+) - 1\b", lambda found: str(int(found[1]) - 1), text)

    def _named(self, text: str, indent: str) -> str:
        name = self._new_name()
        self._lines.append(f"{indent}{name} = {text}")
        return name

    def _new_name(self) -> str:
        self._names += 1
        return f"v{self._names}"

    def _lanes(self, shape: Shape) -> str:
        sizes = sizes_of(shape, self._kernel.sizes)
        terms = []
        for axis, size in enumerate(sizes):
            placed = f"[{', '.join(':' if each == axis else 'None' for each in range(len(sizes)))}]"
            stride = math.prod(sizes[axis + 1 :])
            terms.append(f"tl.arange(0, {size}){placed * (len(sizes) > 1)}{f' * {stride}' * (stride > 1)}")
        if not terms:
            return "tl.program_id(0)"
        return self._preamble.setdefault(" + ".join(terms), f"lanes{len(self._preamble) or ''}")

    def _per_program(self, node: Node) -> str:
        size = math.prod(sizes_of(node.shape, self._kernel.sizes))
        return f" + tl.program_id(0) * {size}" if self._kernel.options.programs > 1 else ""

    def _slot(self, node: Node, memory: str) -> str:
        self._slots += 1
        if self._slots > SLOTS:
            raise InvalidError
        return f"{memory} + {FIRST_SLOT + (self._slots - 1) * SLOT}{self._per_program(node)}"

    def variable(self, name: str, node: Node, loop: dict[str, str]) -> str:
        kernel, sizes = self._kernel, sizes_of(node.shape, self._kernel.sizes)
        memory = "x" if node.type in FLOATS else "y"
        if name == "i" and not loop:
            raise InvalidError
        known = {
            "T": lambda: f"tl.{kernel.type_name(node.type)}",
            "F": lambda: f"tl.{kernel.float_type}",
            "shape": lambda: sizes,
            "size": lambda: math.prod(sizes),
            "first": lambda: sizes[0],
            "last": lambda: sizes[-1],
            "rank": lambda: len(sizes),
            "lanes": lambda: self._lanes(node.shape),
            "inner": lambda: sizes_of(node.operands[0].shape, kernel.sizes)[-1],
            "scales": lambda: sizes_of((f"({node.operands[0].shape[-1]}) // 32",), kernel.sizes)[0],
            "inner_lanes": lambda: self._lanes(node.operands[0].shape),
            "memory": lambda: memory,
            "slot": lambda: self._slot(node, memory),
            "float_slot": lambda: self._slot(node, "x"),
            "i": lambda: loop["i"],
        }
        return str(known[name]())  # type: ignore[no-untyped-call]


class _Names(dict[str, str]):
    """A template's variables, worked out only when used: a slot is taken by being named."""

    def __init__(self, writer: _Writer, node: Node, loop: dict[str, str]) -> None:
        self._arguments = writer, node, loop

    def __missing__(self, name: str) -> str:
        writer, node, loop = self._arguments
        return self.setdefault(name, writer.variable(name, node, loop))
