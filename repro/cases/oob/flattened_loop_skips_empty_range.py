"""In a flattened nest, an inner loop that starts at or past its end reads nothing.

Source: https://github.com/triton-lang/triton/issues/11656
"""

import inspect

import torch
import triton
import triton.language as tl

KIND = "promise"
TARGETS = ["cuda", "interpreter"]
PARAMETERS = {"start": [2, 4, 6]}
TWIN = {"range(start, stop)": "range(start, stop + 1)"}


@triton.jit
def sum_of_tails(x_ptr, out_ptr, rows, start, stop):
    total = tl.zeros([], tl.float32)
    for row in tl.range(0, rows, flatten=True):
        for column in range(start, stop):
            total += tl.load(x_ptr + row * 8 + column)
    tl.store(out_ptr, total)


def check(target, start):
    # The interpreter's range takes any keyword.
    keywords = inspect.signature(tl.range).parameters.keys()
    target.require(keywords & {"flatten", "kwargs"}, "tl.range can't flatten")
    memory = torch.full((3, 8), torch.nan, device=target.device)
    memory[:, :4] = 1
    out = torch.full((1,), -1.0, device=target.device)

    sum_of_tails[(1,)](memory, out, 3, start, 4)

    target.expect(out, 3 * len(range(start, 4)))
