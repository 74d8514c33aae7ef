"""Grows a tree of rules around one operation.

A sweep takes each operation once, and libdevice's last. After it, half are drawn evenly and half by weight.
"""

import math
import random
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from ..fuzzer import scheduled
from . import reference
from .blocks import limits
from .program import CHOICE, OPENS_A_LOOP, InvalidError, Kernel, Node, Options, Shape, Trial, sizes_of
from .rules import ALL, BODY_RULES, CARRIED, LEAVES, MEMORY_RULES, NUMBERS, STORED, Rule

KERNELS_PER_BATCH = 6
ATTEMPTS = 30
MOST_NODES = 26
PLACEHOLDER = re.compile(r"\{([A-Za-z]\w*)(?::([\w-]+))?\}")
ROOT_SHAPES = [(), *[("N",), ("M",), ("M * N",)] * 2, *[("M", "N")] * 5, ("2", "M", "N"), ("M", "2", "N")]
SIZES = (1, 2, 2, 4, 4, 8, 8, 16, 16, 16, 32, 32, 32, 64, 64, 128, 256, 256, 512, 1024)
FLOATS = (0.0, 1.0, -1.0, 2.0, -2.0, 3.0, -3.0, 0.5, -0.5, 1.5, -2.5, 4.0, 6.0)
INTEGERS = (0, 1, -1, 2, -2, 3, -3, 4, 5, -5, 7, 6, 9)
FLOAT_TYPES = ("float32", "float32", "float32", "float16", "float16", "bfloat16", "float64")
INTEGER_TYPES = ("int32", "int32", "int32", "int64", "int8", "int8", "uint8", "int16", "uint32")
LOOP_WEIGHT = 8
"""Most of the miscompilations that people report are in loops."""
LANE_BY_LANE = re.compile(
    r"scan|reduce|sort|topk|merge|xor_sum|flip|map_elem|atomic|erf|rand|philox|umulhi|argmax_"
)
"""What the interpreter does in Python, for each lane."""


def _reshaped(shape: Shape, size: str) -> Shape:
    if len(shape) == 1:
        return (size, f"({shape[0]}) // {size}")
    return (" * ".join(f"({each})" for each in shape),) if size == "M" else shape[::-1]


OPERAND_SHAPES: dict[str | None, Callable[[Shape, str], Shape]] = {
    None: lambda shape, size: shape,
    "scalar": lambda shape, size: (),
    "any": lambda shape, size: (size,),
    "matrix": lambda shape, size: ("M", "N"),
    "rows": lambda shape, size: shape[:1],
    "columns": lambda shape, size: shape[-1:],
    "without-first": lambda shape, size: shape[1:],
    "with-first": lambda shape, size: (size, *shape),
    "with-last": lambda shape, size: (*shape, size),
    "reversed": lambda shape, size: shape[::-1],
    "reshaped": _reshaped,
    "pairs": lambda shape, size: (*shape, "2"),
    "half": lambda shape, size: (*shape[:-1], f"({shape[-1]}) // 2"),
    "other-last": lambda shape, size: (*shape[:-1], size),
    "wider": lambda shape, size: (*shape[:-1], f"({shape[-1]}) * 2"),
    "taller": lambda shape, size: (f"({shape[0]}) * 2", *shape[1:]),
    "left": lambda shape, size: (*shape[:-1], "K"),
    "right": lambda shape, size: (*shape[:-2], "K", shape[-1]),
}


def generate(
    seed: int, number: int, rules: Sequence[Rule], only: Sequence[str], interpreted: bool
) -> Kernel | None:
    rng = random.Random(f"{seed} {number}")
    name = _focus(rng, seed, number, [rule for rule in rules if not only or rule.name in only])
    batch = random.Random(f"{seed} batch {number // KERNELS_PER_BATCH}")
    options = Options(batch.choice([1, 2, 4, 4, 8]), batch.choice([1, 2, 3, 3, 4]), batch.choice([1, 1, 2]))
    most_lanes = 1024 * (1 if interpreted else options.num_warps)  # Many lanes to a thread take minutes.
    # The interpreter has no bfloat16 arithmetic.
    float_types = [each for each in FLOAT_TYPES if not (interpreted and each == "bfloat16")]
    for _ in range(ATTEMPTS):
        focus = rng.choice([rule for rule in rules if rule.name == name])
        least = 16 if "dot" in name or rng.random() < 0.3 else 1
        fitting = [each for each in SIZES if least <= each <= most_lanes // least]
        sizes = rng.choice(fitting), rng.choice(fitting), rng.choice(fitting)
        with suppress(InvalidError):
            root = _Grower(rng, rules, focus, sizes, most_lanes).root()
            integer_type = rng.choice(INTEGER_TYPES)
            n = rng.choice([2, 3, 5, 13, 16, 32, 37, 48, 100, max(sizes[1] - 1, 2), sizes[1] + 1])
            kernel = Kernel(
                root, sizes, rng.choice(float_types), integer_type, n, options, _trials(rng, integer_type)
            )
            if name not in {node.operation for node in root.walk()} or (interpreted and _is_slow(kernel)):
                continue
            if reference.vet(kernel, most_trials=1):
                return kernel
    return None


def _focus(rng: random.Random, seed: int, number: int, rules: Sequence[Rule]) -> str:
    names = sorted({rule.name for rule in rules})
    for of_libdevice in (False, True):
        part = [name for name in names if name.startswith("libdevice") == of_libdevice]
        if number < len(part):
            return scheduled(part, seed, number)
        number -= len(part)
    if rng.random() < 0.5:
        return rng.choice([name for name in names if not name.startswith("libdevice")] or names)
    weights = [rule.weight * (LOOP_WEIGHT if OPENS_A_LOOP.search(rule.template) else 1) for rule in rules]
    return rng.choices(rules, weights)[0].name


def _is_slow(kernel: Kernel) -> bool:
    return any(
        LANE_BY_LANE.search(node.template) and math.prod(sizes_of(each.shape, kernel.sizes)) > 256
        for node in kernel.root.walk()
        for each in (node, *node.operands)
    )


def leaf(type_: str, shape: Shape, choice: int = 0) -> Node:
    return Node("", LEAVES[type_], (choice,) if type_ != "index" else (), type_, shape)


def _trials(rng: random.Random, integer_type: str) -> tuple[Trial, ...]:
    def mixed(values: Sequence[float]) -> tuple:  # type: ignore[type-arg]
        return tuple(rng.sample(list(values), len(values)))

    low, high = limits(integer_type)
    low, high = max(low, -(2**40)), min(high, 2**40)
    small = [each if low else abs(each) for each in INTEGERS]
    bits = (0, 1, 1, 0, 0, 0, 1, 0, 2, 0, 0)
    return (
        Trial(mixed(FLOATS), mixed(small), reference.USUAL_K),
        Trial(mixed(FLOATS), mixed(small), 0),
        Trial(mixed([float(each) for each in bits]), mixed(bits), 5),
        Trial(mixed(FLOATS), mixed([*small[:7], low, high, low + 1, high - 1]), 1),
        Trial(mixed([*FLOATS[:8], math.nan, math.inf, -math.inf]), mixed(small), 2),
    )


class _Grower:
    def __init__(
        self,
        rng: random.Random,
        rules: Sequence[Rule],
        focus: Rule,
        sizes: tuple[int, int, int],
        most_lanes: int,
    ) -> None:
        self._rng = rng
        self._rules = [rule for rule in rules if not rule.last]
        self._focus: Rule | None = focus
        self._sizes = sizes
        self._most_lanes = most_lanes
        self._nodes = 0

    def root(self) -> Node:
        rng, focus = self._rng, self._focus
        assert focus
        shape = rng.choice([each for each in ROOT_SHAPES if len(each) in focus.ranks])
        type_ = rng.choices(focus.types, [2 if each in ("F", "f32") else 1 for each in focus.types])[0]
        depth = rng.choice([1, 1, 2] if focus.last else [1, 2, 2, 3, 3, 4])
        if type_ == "index":  # It matters most as an address, or in a mask.
            rule = rng.choice([rule for rule in self._rules if rule.name in ("load", "masked-load")])
            if focus.name != "counter":
                return self._apply(rule, rng.choice(rule.types), shape, depth + 1, None)
            type_ = "F"
        elif focus.last or rng.random() < 0.5:
            return self._apply(focus, type_, shape, depth, None)
        return self._grow(type_, shape, depth + 1, None, defer=True)

    def _grow(self, type_: str, shape: Shape, depth: int, loop: Node | None, defer: bool = False) -> Node:
        rng = self._rng
        if math.prod(sizes_of(shape, self._sizes)) > self._most_lanes:
            raise InvalidError
        if self._focus and not defer and self._fits(self._focus, type_, shape, loop) and rng.random() < 0.7:
            return self._apply(self._focus, type_, shape, max(depth, 1), loop)
        if depth <= 0 or self._nodes > MOST_NODES or rng.random() < (0.35 if loop else 0.15):
            if loop and (loop.type, loop.shape) == (type_, shape) and rng.random() < 0.2:
                return loop
            if loop and type_ in NUMBERS:  # What the pipeliner looks for: a load that moves with the loop.
                moving = Node("counter", "({0} + $i * $size)", (), "index", shape, (leaf("index", shape),))
                load = "tl.load($memory + {0})" + ("" if type_ in STORED else ".to($T)")
                return Node("load", load, (), type_, shape, (moving,))
            return leaf(type_, shape, rng.randrange(5))
        return self._apply(self._pick(self._rules, type_, shape, loop), type_, shape, depth, loop)

    def _pick(self, rules: Sequence[Rule], type_: str, shape: Shape, loop: Node | None) -> Rule:
        fitting = [rule for rule in rules if self._fits(rule, type_, shape, loop)]
        return self._rng.choices(fitting, [rule.weight for rule in fitting])[0]

    def _fits(self, rule: Rule, type_: str, shape: Shape, loop: Node | None) -> bool:
        if type_ not in rule.types or len(shape) not in rule.ranks:
            return False
        if "tl.dot" in rule.template:
            return min(*sizes_of(shape, self._sizes)[-2:], self._sizes[2]) >= 16
        return bool(loop) or rule.name != "counter"

    def _apply(self, rule: Rule, type_: str, shape: Shape, depth: int, loop: Node | None) -> Node:
        rng = self._rng
        self._nodes += 1
        self._focus = None if rule is self._focus else self._focus
        types = {"T": type_, "start": type_, "U": rng.choice(ALL)}
        (size,) = rng.choices("MNK", self._sizes)  # A long reduction meets more layouts, and narrow counters.
        carried = Node("", CARRIED, (), type_, shape)
        opens_loop = OPENS_A_LOOP.search(rule.template)
        operands: list[Node] = []

        def operand(found: re.Match[str]) -> str:
            if found[1] == "carried":
                operands.append(carried)
            elif found[1] == "body":
                body = self._pick(BODY_RULES if depth > 0 else BODY_RULES[:6], type_, shape, carried)
                operands.append(self._apply(body, type_, shape, depth - (not opens_loop), carried))
            elif found[1] == "start" and type_ in NUMBERS and rng.random() < 0.5:
                constants = [each for each in self._rules if each.name in ("zeros", "full")]
                operands.append(self._apply(rng.choice(constants), type_, shape, 0, loop))
            else:
                wanted, its_type = OPERAND_SHAPES[found[2]](shape, size), types.get(found[1], found[1])
                # The axis analysis has nothing to get wrong in a plain address, or in a mask that was loaded.
                least = int(rule in MEMORY_RULES and its_type in ("index", "bool"))
                operands.append(self._grow(its_type, wanted, max(depth - 1, least), loop))
            return f"{{{len(operands) - 1}}}"

        template = PLACEHOLDER.sub(operand, rule.template)
        choices = tuple(rng.randrange(each.count("|") + 1) for each in CHOICE.findall(template))
        return Node(rule.name, template, choices, type_, shape, tuple(operands))
