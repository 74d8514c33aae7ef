"""libdevice: a rule for each function that the back end has, and what the common ones give, in numpy."""

import functools
import importlib
import inspect
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .blocks import Block, rounded
from .rules import Rule

OPERANDS = {
    "fp32": "{f32}",
    "int32": "{i32}",
    "fp64": "{f32}.to(tl.float64)",
    "int64": "{i32}.to(tl.int64)",
    "uint32": "{i32}.to(tl.uint32)",
    "uint64": "{i32}.to(tl.uint32).to(tl.uint64)",
}
OVERLOAD = re.compile(r'\(((?:\s*core\.dtype\("\w+"\),?)+)\s*\):')
LEFT_OPEN = 1e9
"""`rounded` compares no lane that is this large."""


def rules(backend: str) -> Iterator[Rule]:
    """From each function's own table of overloads, so that new functions come by themselves."""
    common, own = (
        importlib.import_module(f"triton.language.extra.{part}libdevice") for part in ("", f"{backend}.")
    )
    for name, function in inspect.getmembers(own, inspect.isfunction):
        overloads = [re.findall(r'"(\w+)"', each) for each in OVERLOAD.findall(inspect.getsource(function))]
        usable = [types for types in overloads if OPERANDS.keys() >= set(types)]
        if usable and hasattr(common, name):
            types = next((each for each in usable if "fp32" in each), usable[0])
            call = f"libdevice.{name}({', '.join(map(OPERANDS.__getitem__, types))}).to($T)"
            yield Rule(f"libdevice.{name}".lower(), ("f32",), call, weight=0.03, last=True)


def _each_lane(function: Callable[..., float]) -> Callable[..., Any]:
    def lane(*operands: float) -> float:
        try:
            return function(*operands)
        except (ValueError, OverflowError):  # A pole, or a float that no integer holds.
            return LEFT_OPEN

    return np.vectorize(lane, otypes=[np.float64])


def _of_bits(count: Callable[[str], int]) -> Callable[..., Any]:
    return _each_lane(lambda x: count(f"{int(x) & 0xFFFFFFFF:032b}"))


AS_IN_NUMPY = (
    "abs floor ceil trunc rint sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh "
    "hypot fmod isnan isinf"
)
ROUNDINGS: dict[str, Any] = {"rn": round, "rz": math.trunc, "rd": math.floor, "ru": math.ceil}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in AS_IN_NUMPY.split()},
    **{
        f"a{name}": getattr(np, f"arc{name}")
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")
    },
    **{name: _each_lane(getattr(math, name)) for name in ("erf", "erfc", "lgamma", "remainder")},
    **{f"float2int_{mode}": _each_lane(function) for mode, function in ROUNDINGS.items()},
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "rcp": np.reciprocal,
    "pow": np.power,
    "nearbyint": np.rint,
    "finitef": np.isfinite,
    "tgamma": _each_lane(math.gamma),
    "fma": lambda a, b, c: a * b + c,
    "fdim": lambda a, b: np.where(a <= b, 0, a - b),
    "round": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "rcbrt": lambda x: 1 / np.cbrt(x),
    "exp10": lambda x: 10**x,
    "sinpi": lambda x: np.sin(np.pi * x),
    "cospi": lambda x: np.cos(np.pi * x),
    "normcdf": _each_lane(lambda x: math.erfc(-x / math.sqrt(2)) / 2),
    "popc": _of_bits(lambda bits: bits.count("1")),
    "clz": _of_bits(lambda bits: f"{bits}1".index("1")),
    "ffs": _of_bits(lambda bits: bits[::-1].find("1") + 1),
}


class Libdevice:
    """A function that is not in the table is compiled and run, and its result is left open."""

    def __getattr__(self, name: str) -> Callable[..., Block]:
        # The direction of rounding is within the tolerance, unless the result is an integer.
        function = FUNCTIONS.get(name) or FUNCTIONS.get(re.sub(r"_r[nzdu]$", "", name))
        return functools.partial(rounded, function or (lambda x, *others: np.full(x.shape, LEFT_OPEN)))
