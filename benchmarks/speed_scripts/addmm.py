"""With beta=0, compiled addmm must ignore its bias, even a NaN. torch 2.14 broke this."""

import torch

scaled = torch.compile(lambda bias, left, right: torch.addmm(bias, left, right, beta=0))
result = scaled(torch.full((4,), torch.nan), torch.ones(1, 4), torch.ones(4, 4))
assert not result.isnan().any(), f"got {result.tolist()}"
