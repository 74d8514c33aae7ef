"""Compiled max pooling gives an index inside the input, even where a window holds only minus infinity.

The padding is minus infinity too, and must not win the tie. The backward pass writes at that index.

Source: https://docs.pytorch.org/docs/stable/generated/torch.nn.MaxPool2d.html
"""

import torch
import torch.nn.functional as F

KIND = "promise"
TARGETS = ["inductor"]
PARAMETERS = {"value": [-1.0, -torch.inf]}
TWIN = {"pooled, x)": r"""pooled, x, fault={r'float\("-inf"\)': "0.0"})"""}


def pooled(x):
    return {"index": F.max_pool2d(x, 3, padding=1, return_indices=True)[1]}


def check(target, value):
    x = torch.full((1, 1, 4, 4), value)
    target.expect_as_eager(pooled, x)
