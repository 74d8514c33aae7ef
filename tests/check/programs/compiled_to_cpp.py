"""A model whose kernels are launched from C++, in the way that the argument names."""

import sys

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"


class Totals(torch.nn.Module):
    def forward(self, x):
        return x.sum(1)


x = torch.arange(39.0, device=device).reshape(3, 13)
if sys.argv[1] == "cpp_wrapper":
    model = torch.compile(Totals(), options={"cpp_wrapper": True})
else:
    package = torch._inductor.aoti_compile_and_package(torch.export.export(Totals(), (x,)))
    model = torch._inductor.aoti_load_package(package)
for _ in range(2):
    torch.testing.assert_close(model(x), x.sum(1))
