"""The largest of a row's negated integers is minus its smallest, whatever pads the row.

Source: https://github.com/pytorch/pytorch/issues/190973
"""

import torch
import triton
import triton.language as tl

KIND = "promise"
TARGETS = ["cuda", "interpreter"]
PARAMETERS = {"columns": [128, 100]}
TWIN = {"other=1000": "other=0"}


@triton.jit
def minus_smallest(x_ptr, out_ptr, columns, BLOCK: tl.constexpr):
    rows, lanes = tl.arange(0, 4), tl.arange(0, BLOCK)[None, :]
    x = tl.load(x_ptr + rows[:, None] * BLOCK + lanes, mask=lanes < columns, other=1000)
    tl.store(out_ptr + rows, tl.max(-x, 1))


def check(target, columns):
    x = torch.arange(2, 514, dtype=torch.int32, device=target.device).reshape(4, 128)
    out = x.new_zeros(4)

    minus_smallest[(1,)](x, out, columns, BLOCK=128)

    target.expect(out, -x[:, 0])
