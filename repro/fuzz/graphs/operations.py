"""The operations of the torch under test, and ways to call each, from its own OpInfo table."""

import functools
import itertools
import random
import re
import warnings
from dataclasses import dataclass
from typing import Any

import numpy
import torch

MOST_SAMPLES = 60
# Private or unsafe, or the result is uninitialised or depends on how the compiler lays out a temporary.
UNSPECIFIED = re.compile(r"^_[^_]|\._|empty|unsafe|as_strided|resize|jiterator|sparse|^torch\.ops|^item$")
# Which of several equal lanes these pick is left open, so only their values are compared.
BREAKS_TIES_FREELY = re.compile(r"(^|\.)(m?sort|argsort|topk|kthvalue|mode|(nan)?(median|quantile))$")
# These promise no more, but their indices and gradients are still worth comparing where no lanes are equal.
PICKS_ANY_EQUAL_LANE = re.compile(r"max_pool|cumm(ax|in)")
# Two writes to one place race, so these keep OpInfo's own indices.
NEEDS_DISTINCT_INDICES = re.compile(r"^(scatter|index_put|index_copy|put)$|unpool")
# OpInfo puts the tensor with a gradient first, and calls these through a wrapper that swaps it back.
SECOND_ARGUMENT_FIRST = re.compile(r"^(where|einsum)$|(polygamma|embedding|embedding_bag)$")
# Names for one formula, so that its fault is one finding.
FAMILIES = {
    "bessel": r".*bessel.*|i[01]e?",
    "div": r"r?(floor|true)_?div(ide)?|rdiv",
    "remainder": "rmod",
    "grid_sample": "grid_sampler",
    "min-max": r"a?(min|max)|aminmax",
    "argmin-argmax": r"arg(min|max)",
    "cummin-cummax": r"cum(min|max)",
    "minimum-maximum": r"(min|max)imum",
    "polynomial": r".*polynomial.*",
    "margin_loss": r"multi(label)?_margin_loss(_forward)?",
    "var": r"(var|std)(_mean)?",
    "shift": r"(bitwise_)?(l|r|left_|right_)shift",
}


@dataclass(frozen=True)
class Operation:
    name: str
    path: str
    """What follows `torch.`, or the name of a tensor's method."""
    is_method: bool
    info: Any

    @property
    def fuses(self) -> bool:
        """Whether it is pointwise or a reduction, and so takes nearly any tensor."""
        return type(self.info).__name__ in ("UnaryUfuncInfo", "BinaryUfuncInfo", "ReductionOpInfo")

    def in_order(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        return (*arguments[1::-1], *arguments[2:]) if SECOND_ARGUMENT_FIRST.search(self.path) else arguments

    def supports(self, dtype: torch.dtype) -> bool:
        return dtype in self.info.supported_dtypes("cpu")


def short_name(path: str) -> str:
    """Without the namespace or the number of dimensions, so that an operation's forms group together."""
    return re.sub(r"_?[123]d|^(special|linalg|native)_", "", path.rpartition(".")[2]).strip("_")


def family(name: str) -> str:
    return next((each for each, names in FAMILIES.items() if re.fullmatch(names, name)), name)


@functools.cache
def operations() -> tuple[Operation, ...]:
    from torch.testing._internal.common_methods_invocations import op_db

    warnings.simplefilter("ignore")
    found = []
    for info in op_db:
        function = functools.reduce(
            lambda owner, part: getattr(owner, part, None), info.name.split("."), torch
        )
        is_method = not callable(function)
        if not UNSPECIFIED.search(info.name) and (not is_method or hasattr(torch.Tensor, info.name)):
            found.append(Operation(short_name(info.name), info.name, is_method, info))
    return tuple(found)


@functools.lru_cache(maxsize=1024)
def samples(place: int, dtype: torch.dtype) -> list[tuple[tuple[Any, ...], dict[str, Any]]]:
    """The arguments and keywords of OpInfo's sample calls for `operations()[place]`."""
    for seed in (torch.manual_seed, random.seed, numpy.random.seed):
        seed(0)
    try:
        made = itertools.islice(operations()[place].info.sample_inputs("cpu", dtype), MOST_SAMPLES)
        return [((sample.input, *sample.args), sample.kwargs) for sample in made]
    except Exception:  # Some need a package or a device that is not here.
        return []
