"""Compiled remainder and floor_divide by an infinity give what eager and Python give, and no NaN.

Source: https://docs.pytorch.org/docs/stable/generated/torch.remainder.html
"""

import torch

KIND = "promise"
TARGETS = ["inductor"]
PARAMETERS = {"divisor": [2.0, torch.inf]}
TWIN = {"x, divisors)": r'x, divisors, fault={r"\.floor\(": ".ceil("})'}


def divided(x, y):
    return {"floor_divide": torch.floor_divide(-x, y), "remainder": torch.remainder(x, y)}


def check(target, divisor):
    x, divisors = torch.arange(1.0, 20.0), torch.full((19,), divisor)
    target.expect_as_eager(divided, x, divisors)
