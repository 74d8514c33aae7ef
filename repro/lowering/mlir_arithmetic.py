"""MLIR's operations on single numbers, which apply to a vector or a tensor element by element.

An integer is kept signed, but for an `i1`, which is 0 or 1. In place of a number there may be the string
"undefined" or "poison", and then that is the result too.
"""

import json
import math
import operator
import re
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy

from .mlir_syntax import Operation
from .scalars import UNDEFINED, compare, decode, encode, keeping_nan, skipping_nan, unordered, unsigned

FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true".split()  # noqa: SIM905
INTEGER_PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge".split()  # noqa: SIM905


def _unspecified_on_nan(choose: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: UNDEFINED if unordered(a, b) else choose(a, b)


_NAMES: dict[str, Callable[..., Any]] = {
    "arith.addi arith.addf": operator.add,
    "arith.subi arith.subf": operator.sub,
    "arith.muli arith.mulf": operator.mul,
    "arith.andi spirv.BitwiseAnd": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    "arith.maxsi": max,
    "arith.minsi": min,
    "arith.maximumf arith.maxf llvm.intr.maximum": keeping_nan(max),
    "arith.minimumf arith.minf llvm.intr.minimum": keeping_nan(min),
    "arith.maxnumf llvm.intr.maxnum spirv.GL.NMax": skipping_nan(max),
    "arith.minnumf llvm.intr.minnum spirv.GL.NMin": skipping_nan(min),
    "spirv.GL.FMax": _unspecified_on_nan(max),
    "spirv.GL.FMin": _unspecified_on_nan(min),
    "spirv.IsNan": math.isnan,
    "spirv.IEqual": operator.eq,
    "arith.index_cast arith.extsi arith.trunci arith.sitofp arith.uitofp arith.extf arith.truncf": lambda a: (
        a
    ),
}
ARITHMETIC = {name: function for names, function in _NAMES.items() for name in names.split()}
SELECTS = ("arith.select", "llvm.select", "spirv.Select")
REDUCTIONS = {
    "fmaximum": keeping_nan(max),
    "fminimum": keeping_nan(min),
    "fmax": skipping_nan(max),
    "fmin": skipping_nan(min),
}


def elementwise(operation: Operation, *operands: Any) -> Any:
    """Evaluates an elementwise operation. Raises KeyError for any other."""
    function = _select if operation.name in SELECTS else partial(_apply, operation, _function(operation))
    return numpy.frompyfunc(function, len(operands), 1)(*(numpy.asarray(value, object) for value in operands))


def fold(function: Callable[[Any, Any], Any], values: list[Any]) -> Any:
    return next((value for value in values if isinstance(value, str)), None) or reduce(function, values)


def constant(operation: Operation) -> Any:
    text = operation.attribute("value").removeprefix("dense<").removesuffix(">")
    kind, bits = operation.element
    if kind == "f":  # An infinity or a NaN is printed as its bits.
        text = re.sub(r"0x\w+", lambda raw: json.dumps(decode(int(raw[0], 16), kind, bits)), text)
    value = numpy.array(json.loads(text), object)
    return numpy.broadcast_to(value, operation.shape).copy() if operation.shape else value.item()


def _function(operation: Operation) -> Callable[..., Any]:
    if operation.name in ("arith.cmpf", "llvm.fcmp"):
        return partial(_compare_floats, FLOAT_PREDICATES[operation.numbers("predicate")[0]])
    if operation.name == "arith.cmpi":
        return partial(_compare_integers, INTEGER_PREDICATES[operation.numbers("predicate")[0]])
    if operation.name == "arith.extui":
        (bits,) = re.findall(r"i(\d+)>?\) -> ", operation.text)
        return partial(unsigned, bits=int(bits))
    return ARITHMETIC[operation.name]


def _apply(operation: Operation, function: Callable[..., Any], *values: Any) -> Any:
    result = next((value for value in values if isinstance(value, str)), None) or function(*values)
    if isinstance(result, str):
        return result
    kind, bits = operation.element
    return decode(encode(result, kind, bits), "u" if bits == 1 else kind, bits)


def _select(condition: Any, if_true: Any, if_false: Any) -> Any:
    return condition if isinstance(condition, str) else if_true if condition else if_false


def _compare_floats(predicate: str, a: float, b: float) -> bool:
    fixed = {"false": False, "true": True, "ord": not unordered(a, b), "uno": unordered(a, b)}
    return (
        fixed[predicate] if predicate in fixed else compare(predicate[1:], a, b, on_nan=predicate[0] == "u")
    )


def _compare_integers(predicate: str, a: int, b: int) -> bool:
    if predicate[0] == "u":
        a, b = unsigned(a, 64), unsigned(b, 64)
    return compare(predicate[-2:], a, b, on_nan=False)
