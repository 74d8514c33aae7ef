"""tl.sort must keep its input's values, with a NaN among them too. Triton 3.4.0 broke this."""

import torch
import triton
import triton.language as tl


@triton.jit
def sort_row(row_ptr, N: tl.constexpr):
    lanes = row_ptr + tl.arange(0, N)
    tl.store(lanes, tl.sort(tl.load(lanes)))


row = torch.tensor([4.0, 9.0, torch.nan, 6.0, 0.0, 3.0, 8.0, 1.0])
result = row.clone()
sort_row[(1,)](result, N=8)
assert sorted(map(str, result.tolist())) == sorted(map(str, row.tolist())), f"sorted to {result.tolist()}"
