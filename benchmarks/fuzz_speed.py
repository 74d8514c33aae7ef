"""Programs a minute with the fuzzer's batches, beside a plain loop of one compilation each.

    python benchmarks/fuzz_speed.py --target inductor [--programs 240] [--every 1] [--python PATH]

Both sides use one warm process, the same generator and empty compile caches, and both pay for generating and
comparing. Start-up and shrinking are left out. The loop is slow, so it gets only every `--every`th program.
"""

import argparse
import os
import subprocess
from pathlib import Path

from oddlane.bot.settings.load import load
from oddlane.jobs.environments.staging import STAGED
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.fuzz.run import OPINFO_NEEDS
from oddlane.jobs.fuzz.workers import worker_variables
from oddlane.jobs.model import Variant

INSIDE = f"""
import os, sys, time
from pathlib import Path
from {STAGED}.fuzz.task import PROGRAMS_PER_TASK, Task
from {STAGED}.fuzz.worker import Worker

target, folder, count, every = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4])
worker = Worker(target, folder)

def cpu_seconds():
    living = (child.call(60, os.times) for child in (worker.generator, worker.judge.child))
    return sum(sum(each[:4]) for each in (*living, os.times()))  # The last counts replaced children.

def measure(name, groups):
    assert worker.start().event == "ready"
    cpu, wall = cpu_seconds(), time.monotonic()
    for numbers in groups:
        made = [worker.judge.vet(worker.generate(Task(0, 0, 0), number)) for number in numbers]
        worker.judge.outcomes([each for each in made if each])
    cpu, wall, programs = cpu_seconds() - cpu, time.monotonic() - wall, sum(map(len, groups))
    worker.generator.stop(), worker.judge.child.stop()
    print(f"{{name}}: {{programs}} programs, {{60 * programs / cpu:.0f}} a minute of CPU, ", end="")
    print(f"{{60 * programs / wall:.0f}} a minute of wall time", flush=True)
    return programs / cpu

numbers = range(count)
tasks = [numbers[start : start + PROGRAMS_PER_TASK] for start in numbers[::PROGRAMS_PER_TASK]]
batched = measure("batches", tasks)
plain = measure("plain loop", [[number] for number in numbers[::every]])
print(f"{{batched / plain:.1f}} times as many, by CPU time")
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="inductor")
    parser.add_argument("--programs", default="240")
    parser.add_argument("--every", default="1")
    parser.add_argument("--python", type=Path)
    asked = parser.parse_args()
    with Executor(load(None).home) as executor, executor.workspace.folder() as folder:
        environment = executor.provider.provide(
            Variant(python=asked.python, companions=OPINFO_NEEDS), asked.target
        )
        print(asked.target, {package: environment.packages[package] for package in ("torch", "triton")})
        variables = os.environ | worker_variables(executor.workspace, environment, asked.target, folder)
        command = [environment.python, "-c", INSIDE, asked.target, folder, asked.programs, asked.every]
        subprocess.run(command, env={key: value for key, value in variables.items() if value}, check=True)


if __name__ == "__main__":
    main()
