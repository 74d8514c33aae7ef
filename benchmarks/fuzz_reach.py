"""How many known faults the fuzzer finds by itself, each on a release that has it.

    python benchmarks/fuzz_reach.py [--seed 1] [--out DIR] [--python PATH] [--target T] [RELEASE]...

The generator is told nothing: it makes the programs of a plain run with this seed. To save time, only those
that have a fault's features are compiled. Each script is written out, to be compared with the fault.
Without a GPU, the faults that need one are left out. A release that `--python` has is not installed again.
"""

import argparse
import json
import os
import subprocess
from pathlib import Path

from oddlane.bot.settings.load import load
from oddlane.jobs.environments.staging import STAGED
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.fuzz.run import OPINFO_NEEDS
from oddlane.jobs.fuzz.workers import worker_variables
from oddlane.jobs.gpu import why_no_gpu
from oddlane.jobs.model import Variant, Wheel
from oddlane.jobs.projects import TORCH, TRITON
from oddlane.jobs.sandbox.process import with_changes

# By release and target. Each fault has a pattern for each feature that a program needs in order to show it.
# It gives a wrong result, unless its name says "error".
ON_THE_CPU = {
    ("torch==2.13.0", "inductor"): {
        "softshrink loses NaN": "softshrink nan",
        "gradient of an overhanging pool": "avg_pool gradient",
        "tail of an 8-bit extreme": "min-max narrow",
        "index of a boolean extreme": "min-max bool",
    },
    ("torch==2.14.1", "inductor"): {"addmm keeps a NaN that beta=0 drops": "addmm nan"},
    ("triton==3.3.1", "interpreter"): {"cumsum of a mask": "cumsum"},
    ("triton==3.4.0", "interpreter"): {
        "max keeps NaN": "max nonfinite",
        "sort loses values": "sort_keeps_nans",
    },
    ("triton==3.6.0", "interpreter"): {
        "histogram counts in 8 bits": "histogram narrow",
        "error for a bool argument": "flag",
    },
    ("triton==3.8.0", "ptx"): {"error for a small gather": "gather"},
}
ON_A_GPU = {
    ("torch==2.11.0", "inductor"): {
        "bucketize puts NaN first": "bucketize|searchsorted nan",
        "scatter adds idle lanes": "scatter.*|index_(add|put|reduce)",
    },
    ("triton==3.6.0", "cuda"): {
        "argmax depends on the NaN's lane": "argmax_ignores_place",
        "other is taken from one lane": "other",
        "an empty flattened loop runs": "loop flatten",
        "a running total reads zero": "loop store sum",
    },
}
PROGRAMS = {"inductor": 1500, "interpreter": 5000, "ptx": 3000, "cuda": 20000}

INSIDE = f"""
import json, re, sys
from pathlib import Path
from {STAGED}.fuzz.task import PROGRAMS_PER_TASK, Task
from {STAGED}.fuzz.worker import Worker

target, folder, faults, seed, count, out = json.loads(sys.argv[1])

def matching(features):
    def has(pattern):
        return any(re.fullmatch(pattern, each) for each in features)
    return [name for name, patterns in faults.items() if all(map(has, patterns.split()))]

class Filtered(Worker):
    def generate(self, task, number):
        program = super().generate(task, number)
        return program if program and matching(self.fuzzer.features(program)) else None

worker, known = Filtered(target, Path(folder)), ()
assert worker.start().event == "ready"
for start in range(0, count, PROGRAMS_PER_TASK):
    for event in worker.carry_out(Task(seed, start, start + PROGRAMS_PER_TASK, known)) if faults else ():
        if event.event == "failed" and event.confirmed and event.script:
            known += (event.cause,)
            file = Path(out, event.cause.id.replace("/", "-") + ".py")
            file.write_text(event.script)
            # An error is named by its words, and its script's first line lists the operations.
            features = event.cause.features or re.findall(r"[\\w-]+", event.script.split("Seen")[0])
            for name in matching(features):
                if ("error" in name) != (event.cause.signature == "wrong"):
                    print(f"found   {{name}}, within {{start + PROGRAMS_PER_TASK}}: {{file}}", flush=True)
                    del faults[name]
for name in faults:
    print(f"missed  {{name}}, in {{count}} programs")
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("releases", nargs="*", help="Such as torch==2.13.0. The default is all.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path("findings"))
    parser.add_argument("--python", type=Path)
    parser.add_argument("--target")
    asked = parser.parse_args()
    groups = [*ON_THE_CPU.items(), *([] if why_no_gpu() else ON_A_GPU.items())]
    found = total = 0
    with Executor(load(None).home) as executor:
        for (release, target), faults in groups:
            if (asked.releases and release not in asked.releases) or asked.target not in (None, target):
                continue
            package, version = release.split("==")
            wheel = Wheel(project=TORCH if package == "torch" else TRITON, version=version)
            has_it = asked.python and executor.provider.base(asked.python).packages.get(package) == version
            sources = () if has_it else (wheel,)
            variant = Variant(sources=sources, companions=OPINFO_NEEDS, python=asked.python)
            environment = executor.provider.provide(variant, target)
            (out := asked.out.absolute() / version).mkdir(parents=True, exist_ok=True)
            with executor.workspace.folder() as folder:
                order = json.dumps([target, str(folder), faults, asked.seed, PROGRAMS[target], str(out)])
                variables = with_changes(
                    os.environ, worker_variables(executor.workspace, environment, target, folder)
                )
                print(f"{release}, {target}", flush=True)
                command = [environment.python, "-B", "-c", INSIDE, order]
                with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as process:
                    for line in process.stdout:
                        print(line, end="", flush=True)
                        found += line.startswith("found")
                assert process.returncode == 0
            total += len(faults)
    print(f"{found} of {total} found")


if __name__ == "__main__":
    main()
