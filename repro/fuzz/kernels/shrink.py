"""Simpler kernels that may fail as this one does. It has one trial."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from .blocks import limits
from .generate import leaf
from .program import Kernel, Node, Options
from .rules import CARRIED, NUMBERS

PLAIN = ("add", "sum", "index-sub")
"""Where any way to combine two blocks, to combine lanes or to go below zero will do, these take its place."""
A_REDUCTION = re.compile(r"^tl\.\w+\(\{0\}, (\$rank|0)\b.*\.to\(\$T\)$")


def simpler(kernel: Kernel) -> list[Kernel]:
    root = kernel.root
    trees = [*(node for node in root.walk() if node is not root), *_rewrites(root)]
    trees = sorted((tree for tree in trees if _weight(tree) < _weight(root)), key=_weight)
    return [*(replace(kernel, root=tree) for tree in trees), *_plainer(kernel)]


def simpler_values(kernel: Kernel) -> list[Kernel]:
    """These reuse the compiled kernel."""
    (trial,) = kernel.trials
    trials = [replace(trial, floats=each) for each in _shorter(trial.floats)]
    trials += [replace(trial, integers=each) for each in _shorter(trial.integers)]
    return [replace(kernel, trials=(each,)) for each in trials]


def without(kernel: Kernel, operations: Sequence[str]) -> Kernel | None:
    """With a plain load in the place of the rarest of these operations."""
    present = [node.operation for node in kernel.root.walk() if node.operation in operations]
    if not present:
        return None
    rarest = min(present, key=present.count)

    def pruned(node: Node) -> Node:
        if node.operation == rarest:
            return leaf(node.type, node.shape)
        return replace(node, operands=tuple(map(pruned, node.operands)))

    return replace(kernel, root=pruned(kernel.root))


def _weight(tree: Node) -> tuple[int, ...]:
    nodes = list(tree.walk())
    named = [node.operation for node in nodes if node.operation]
    return (
        len(named),
        sum(name not in PLAIN for name in named),
        len(nodes),
        sum(sum(node.choices) for node in nodes),
    )


def _rewrites(node: Node) -> Iterator[Node]:
    if node.template != CARRIED:
        yield from (leaf(node.type, node.shape, choice) for choice in (0, 2))
    alike = [
        each
        for each in node.walk()
        if each is not node and (each.type, each.shape) == (node.type, node.shape)
    ]
    yield from alike
    direct = tuple(each for each in node.operands if each in alike)
    if len(direct) == 2 and node.type in NUMBERS:
        yield Node("add", "({0} + {1})", (), node.type, node.shape, direct)
    if node.type == "index":
        yield Node("index-sub", "({0} - 64)", (), "index", node.shape, (leaf("index", node.shape),))
    if (reduction := A_REDUCTION.match(node.template)) and len(node.operands[0].shape) > len(node.shape):
        yield Node("sum", f"tl.sum({{0}}, {reduction[1]}).to($T)", (), node.type, node.shape, node.operands)
    for place, choice in enumerate(node.choices):
        if choice:
            yield replace(node, choices=(*node.choices[:place], 0, *node.choices[place + 1 :]))
    for place, operand in enumerate(node.operands):
        for rewritten in _rewrites(operand):
            yield replace(node, operands=(*node.operands[:place], rewritten, *node.operands[place + 1 :]))


def _plainer(kernel: Kernel) -> Iterator[Kernel]:
    (trial,) = kernel.trials
    low, high = limits("int32")
    integers = tuple(min(max(each, low), high) for each in trial.integers)
    yield replace(kernel, float_type="float32")
    yield replace(kernel, integer_type="int32", trials=(replace(trial, integers=integers),))
    yield replace(
        kernel,
        trials=(replace(trial, floats=tuple(each if math.isfinite(each) else 1.0 for each in trial.floats)),),
    )
    for name, value in vars(Options()).items():
        yield replace(kernel, options=replace(kernel.options, **{name: value}))
    for place, size in enumerate(kernel.sizes):
        for smaller in (each for each in (4, 16, size // 2) if 4 <= each < size):
            yield replace(kernel, sizes=(*kernel.sizes[:place], smaller, *kernel.sizes[place + 1 :]))  # type: ignore[arg-type]


def _shorter(cycle: tuple) -> list[tuple]:  # type: ignore[type-arg]
    if len(cycle) == 1:
        return []
    return [(type(cycle[0])(2),), *(cycle[:place] + cycle[place + 1 :] for place in range(len(cycle)))]
