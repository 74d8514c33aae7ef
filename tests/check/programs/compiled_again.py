"""Builds one kernel's guarded variant in the states that Inductor leaves a process in, with no GPU.

Prints, for each state, how many compilations it took and whether the variant is the same as the first.
"""

import json
import os
import shutil
from pathlib import Path
from unittest import mock

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.compiler import CUDABackend
from triton.compiler import ASTSource

from repro.instrumentation.gpu.variant import Variant


@triton.jit
def total(x, out, n):
    lanes = tl.arange(0, 16)
    tl.store(out, tl.sum(tl.load(x + lanes, mask=lanes < n), 0))


def original(**options):
    source = ASTSource(total, {"x": "*fp32", "out": "*fp32", "n": "i32"})
    return triton.compile(source, GPUTarget("cuda", 90, 32), options)


def build(state, kernel):
    misses = []
    triton.knobs.compilation.listener = lambda *, cache_hit, **_: misses.append(not cache_hit)
    cubins[state] = Variant(kernel).compiled.kernel
    seen[state] = [sum(misses), cubins[state] == cubins["first"]]


seen, cubins = {}, {}
cache = Path(os.environ["TRITON_CACHE_DIR"])
kernel, wider = original(), original(num_warps=8)
build("first", kernel)
CUDABackend.hash = lambda _: "what another ptxas says that its version is"
build("another ptxas", kernel)
build("the kernel itself from another ptxas", original())
os.environ["TRITON_CACHE_DIR"] = str(cache / "elsewhere")
build("another folder", kernel)
build("other options", wider)
with mock.patch("triton.runtime.cache.triton_key", lambda: "another commit"):
    build("another build of Triton", kernel)
for note in (cache / "oddlane").iterdir():
    note.write_text(note.read_text()[:50])
build("half a note", kernel)
shutil.rmtree(cache / "elsewhere")
build("files deleted", kernel)
print(json.dumps(seen))
