"""Compiled, a NaN times zero is still NaN, whether the zero is a tensor or a constant.

Inductor folds a product with a constant zero. softshrink suffers too, since it keeps NaN by that product.

Source: https://docs.pytorch.org/docs/stable/generated/torch.mul.html
"""

import torch
import torch.nn.functional as F

KIND = "promise"
TARGETS = ["inductor"]
PARAMETERS = {"constant": [False, True]}
TWIN = {"zeros_like(x))": r'zeros_like(x), fault={r"(tmp\d+) \* (tmp\d+)": r"\2"})'}


def by_a_tensor(x, zeros):
    return {"product": x * zeros}


def by_a_constant(x, zeros):
    return {"product": x * 0, "softshrink": F.softshrink(x)}


def check(target, constant):
    x = torch.tensor([1.0, torch.nan, torch.inf, -2.0]).repeat(5)
    target.expect_as_eager(by_a_constant if constant else by_a_tensor, x, torch.zeros_like(x))
