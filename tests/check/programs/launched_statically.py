"""Has Inductor's static launcher launch a kernel, with all real but the driver's calls, so with no GPU.

Prints what the probes were handed, and what reached the driver.
"""

import json
from unittest import mock

import torch
import triton
import triton.language as tl
from torch._inductor.runtime import triton_helpers
from torch._inductor.runtime.hints import DeviceProperties, HeuristicType
from torch._inductor.runtime.static_triton_launcher import StaticallyLaunchedCudaKernel
from torch._inductor.runtime.triton_heuristics import CachingAutotuner, StaticTritonCompileResult

from repro.instrumentation.gpu import inductor, launches
from repro.instrumentation.launch import handled_by


@triton.jit
def total(x, one, out, xnumel, XBLOCK: tl.constexpr):
    lanes = tl.arange(0, XBLOCK) * one
    tl.store(out, tl.sum(tl.load(x + lanes, mask=lanes < xnumel), 0))


def launch_once():
    meta = {
        "signature": {
            "x": "*fp32",
            "one": "constexpr",
            "out": "*fp32",
            "xnumel": "i32",
            "XBLOCK": "constexpr",
        },
        "constants": {"one": 1},
        "configs": [{}],
        "device": DeviceProperties("cuda", 0, 132, 90, warp_size=32),
    }
    configs = [triton.Config({"XBLOCK": 16})]
    tuner = CachingAutotuner(
        total, meta, configs, None, [], False, HeuristicType.POINTWISE, inductor_meta={"grid_type": "Grid1D"}
    )
    tuner.launchers = [tuner._precompile_config(configs[0]).make_launcher()]
    tuner.run(torch.ones(20), 1, torch.zeros(1), 20, stream=7)


def note(launch):
    variant = launch._watched._early.result()
    seen["handed"].append([launch.kernel, launch.grid, [name for name, _ in launch.arguments]])
    seen["poisoned"] = [access.site.lines[0].strip() for access in variant.accesses if access.poisoned]
    launch.run_plain()


driver = mock.Mock(**{"_load_kernel.return_value": (1, 2, 32, 0)})
StaticallyLaunchedCudaKernel.C_impl = driver
triton_helpers.set_driver_to_gpu = lambda: None
seen = {"handed": [], "unseen": []}
launches.install()
inductor.install(seen["unseen"].append)
with handled_by(note):
    launch_once()
    StaticTritonCompileResult.make_launcher = StaticTritonCompileResult.make_launcher.__wrapped__
    launch_once()
seen["hooked"], seen["unhooked"] = (repr(call) for call in driver._launch_kernel.call_args_list)
print(json.dumps(seen))
