"""`oddlane check` beside the plain run and compute-sanitizer, on a GPU: time and peak memory.

    python benchmarks/check_gpu.py --python PATH [--sizes R,W,V] [--rounds N] [--parallel] [--keep FOLDER]

PATH is a Python with torch, Triton, pytest and liger-kernel. Each suite runs in each way once with empty
compile caches, and then for some rounds with the caches that the first run left.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
SUITES = [
    ROOT / "benchmarks/check_programs" / name for name in ("liger_operations.py", "compiled_operations.py")
]
LOOPS = ROOT / "benchmarks/check_programs/launch_loop.py"
PYTEST = ["-m", "pytest", "-q", "-c", os.devnull, "-p", "no:cacheprovider", "--rootdir=.", "--confcutdir=."]
PLAIN, CHECK = "plain", "oddlane check"
SANITIZER = "compute-sanitizer"


@dataclass
class Run:
    seconds: float
    host_mib: float
    gpu_mib: int
    output: str
    report: dict


class GpuMemory:
    """The latest figure for each process, from nvidia-smi."""

    def __init__(self):
        query = ["--query-compute-apps=pid,used_memory", "--format=csv,noheader,nounits", "-lms", "200"]
        self.process = subprocess.Popen(["nvidia-smi", *query], stdout=subprocess.PIPE, text=True)
        self.mib = {}
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            if found := re.fullmatch(r"(\d+), (\d+)\s*", line):
                self.mib[int(found[1])] = int(found[2])


class Bench:
    def __init__(self, python, folder):
        self.python, self.folder = python, folder
        self.gpu = GpuMemory()

    def command(self, way):
        if way == CHECK:
            return [
                Path(sys.executable).with_name("oddlane"),
                "check",
                "--json",
                "--python",
                self.python,
                "--",
            ]
        return [self.python] if way == PLAIN else [SANITIZER, self.python]

    def run(self, name, way, program):
        own = self.folder / re.sub(r"\W+", "-", f"{program.stem} {way}")
        own.mkdir(exist_ok=True)
        variables = {
            "TRITON_CACHE_DIR": str(own / "triton"),
            "TORCHINDUCTOR_CACHE_DIR": str(own / "inductor"),
        }
        argv = [*self.command(way), *PYTEST, program.name]
        files = [own / f"{name}.{stream}" for stream in ("out", "err")]
        with files[0].open("w") as out, files[1].open("w") as err:
            started = time.monotonic()
            process = psutil.Popen(
                argv, cwd=program.parent, env=os.environ | variables, stdout=out, stderr=err
            )
            host, gpu = self.peaks(process)
            seconds = time.monotonic() - started
        printed, errors = (file.read_text() for file in files)
        run = Run(seconds, host, gpu, printed + errors, json.loads(printed) if way == CHECK else {})
        figures = f"{seconds:.1f} s, {host:.0f} MiB, {gpu} MiB. {run.report.get('summary', '')}"
        print(f"{program.stem}, {way}: {figures}", file=sys.stderr, flush=True)
        return run

    def peaks(self, process):
        """Of the largest process on the host, since forks share pages; of them all on the GPU."""
        host = gpu = 0
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                tree = [process, *process.children(recursive=True)]
                host = max(host, *(each.memory_info().rss / 2**20 for each in tree))
                gpu = max(gpu, sum(self.gpu.mib.get(each.pid, 0) for each in tree))
            time.sleep(0.2)
        return host, gpu

    def time_row(self, program, way, cold, rounds):
        seconds = sorted(run.seconds for run in rounds)
        spread = f"{statistics.median(seconds):.1f} ({seconds[0]:.1f} to {seconds[-1]:.1f})"
        warm = rounds[0]
        host, gpu = max(run.host_mib for run in rounds), max(run.gpu_mib for run in rounds)
        tests = " ".join(re.findall(r"\d+ (?:passed|failed)", warm.output))
        said = warm.report.get("summary") or " ".join(re.findall(r"SUMMARY: (\d+ errors?)", warm.output)[:1])
        figures = f"{cold.seconds:.1f} | {spread} | {host:.0f} | {gpu}"
        return f"| {program.stem} | {way} | {figures} | {tests} | {said} |"

    def loop_times(self, way):
        ended = subprocess.run(
            [*self.command(way), LOOPS, "5000"], capture_output=True, text=True, check=True
        )
        return json.loads(re.search(r"loops: (.*)", ended.stdout + ended.stderr)[1])


def measure(bench, pool, rounds):
    suites = [(suite, way) for suite in SUITES for way in (PLAIN, CHECK, SANITIZER)]
    cold = list(pool.map(lambda pair: bench.run("cold", pair[1], pair[0]), suites))
    # In turns, so that a slow minute of the machine's falls on every way.
    warm = [[bench.run("warm", way, suite) for suite, way in suites] for _ in range(rounds)]
    print("\n| suite | run as | cold, s | warm, s | host, MiB | GPU, MiB | tests | verdict |")
    print("|---" * 8 + "|")
    for (suite, way), first, *later in zip(suites, cold, *warm, strict=True):
        print(bench.time_row(suite, way, first, later), flush=True)
    plain, checked = bench.loop_times(PLAIN), bench.loop_times(CHECK)
    print("\n| loop | plain, µs | checked, µs | ratio |\n|---|---|---|---|")
    for name, each in plain.items():
        print(f"| {name} | {each:.1f} | {checked[name]:.1f} | {checked[name] / each:.1f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", required=True)
    parser.add_argument("--sizes", default="4093,4099,32003", help="rows, width (no fewer) and vocabulary")
    parser.add_argument("--rounds", type=int, default=3, help="of warm runs")
    parser.add_argument("--parallel", action="store_true", help="make the cold runs at the same time")
    parser.add_argument("--keep", type=Path, help="a folder for each run's output")
    options = parser.parse_args()
    os.environ["SIZES"] = options.sizes
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(6 if options.parallel else 1) as pool:
        bench = Bench(options.python, (options.keep or Path(scratch)).resolve())
        try:
            measure(bench, pool, options.rounds)
        finally:
            bench.gpu.process.terminate()


if __name__ == "__main__":
    main()
