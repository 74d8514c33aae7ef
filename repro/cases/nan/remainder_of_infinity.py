"""The remainder of an infinity is NaN, whatever it is divided by, as in C and NumPy.

Source: https://triton-lang.org/main/python-api/triton-semantics.html
"""

import torch
import triton
import triton.language as tl

KIND = "promise"
TARGETS = ["cuda", "interpreter"]
PARAMETERS = {"divisor": [2.0, torch.inf]}
TWIN = {"x % y": "tl.where(x == float('inf'), x, x % y)"}


@triton.jit
def remainders(x_ptr, y_ptr, out_ptr):
    lanes = tl.arange(0, 4)
    x, y = tl.load(x_ptr + lanes), tl.load(y_ptr + lanes)
    tl.store(out_ptr + lanes, x % y)


def check(target, divisor):
    x = torch.tensor([torch.inf, -torch.inf, 1.0, -1.0], device=target.device)
    out = torch.zeros_like(x)

    remainders[(1,)](x, torch.full_like(x, divisor), out)

    target.expect(out, [torch.nan, torch.nan, 1.0, -1.0])
