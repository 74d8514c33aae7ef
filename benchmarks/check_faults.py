"""`oddlane check` beside its peers on the faulty kernels of its tests and their sound twins.

    python -m benchmarks.check_faults --python PATH [--gpu] [--jobs N] [--keep FOLDER]

PATH is a Python with torch, Triton and pytest. On the CPU it also needs ttsem, tilelens and Triton 3.8.
With --gpu the peers are compute-sanitizer's memcheck and initcheck, with torch's allocator cache off.
A peer has found a fault if it reports anything at all in that kernel or test.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from tests.check.truth import LARGE, PROGRAMS, TWINS, findings_by_test, owed

OPTIONS = ["-q", "-c", os.devnull, "-p", "no:cacheprovider", "--rootdir=.", "--confcutdir=.", "--tb=line"]
CHECK = "oddlane check"
# How each peer on the CPU fails a test in which it finds something.
REPORTS = {"ttsem": "KernelFault", "tilelens": "SystemExit"}
TILELENS = "import sys, tilelens.wrapper as w; sys.argv[0] = 'tile-sanitizer'; w.apply_sanitizer()"


@dataclass
class Run:
    flagged: set
    """Of (file, test function)."""
    failed: set
    """Those that failed for another reason."""
    seconds: float
    cpu_seconds: float


def command(tool, options, large):
    python = options.python
    if tool == CHECK:
        target = ["--target", "cuda" if options.gpu else "interpreter", *["--large"] * large]
        oddlane = Path(sys.executable).with_name("oddlane")
        return [oddlane, "check", "--json", "--python", python, *target, "--", "-m", "pytest"]
    if tool == "ttsem":
        return [python, "-m", "ttsem.sanitize", "pytest"]
    if tool == "tilelens":
        return [python, "-c", TILELENS, "pytest"]
    # Going on after an error lets one run meet every fault.
    going_on = ["--destroy-on-device-error=kernel", "--print-limit=0"]
    return ["compute-sanitizer", f"--tool={tool}", *going_on, python, "-m", "pytest"]


def run(tool, twin, files, options):
    stem = options.keep / re.sub(r"\W+", "-", f"{tool} {twin} {files[0]}")
    junit, out, err = (stem.with_suffix(suffix) for suffix in (".xml", ".out", ".err"))
    argv = [*command(tool, options, LARGE in files), *OPTIONS, f"--junitxml={junit}", "-k", twin, *files]
    variables = {"TRITON_CACHE_DIR": str(stem)}
    variables |= {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"} if tool in ("memcheck", "initcheck") else {}
    started = time.monotonic()
    with out.open("w") as stdout, err.open("w") as stderr:
        process = subprocess.Popen(
            argv, cwd=PROGRAMS, env=os.environ | variables, stdout=stdout, stderr=stderr
        )
        usage = os.wait4(process.pid, 0)[2]
    seconds = time.monotonic() - started
    failures = defaultdict(str)
    for case in ElementTree.parse(junit).iter("testcase"):
        for failure in (*case.iter("failure"), *case.iter("error")):
            failures[f"{case.get('classname')}.py", case.get("name").partition("[")[0]] += failure.get(
                "message"
            )
    if tool == CHECK:
        flagged = named_by_check(json.loads(out.read_text()), twin)
    elif tool in REPORTS:
        flagged = {test for test, message in failures.items() if REPORTS[tool] in message}
    else:
        kernels = set(re.findall(r"=+ +at (\w+)\+0x\w+ in (\w+\.py)", out.read_text()))
        flagged = {(file, its_test(file, kernel)) for kernel, file in kernels}
        # An error in one of torch's own kernels names the test among its callers.
        callers = re.findall(r"Host Frame: *(test_\w+) in (?:\S*/)?(\w+\.py)", out.read_text())
        flagged |= {(file, test) for test, file in callers}
    return Run(flagged, failures.keys() - flagged, seconds, usage.ru_utime + usage.ru_stime)


def named_by_check(report, twin):
    """A fault counts only with the right kind and line. Any finding in a sound twin is a false alarm."""
    flagged = set()
    for test, found in findings_by_test(report).items():
        file, function = re.match(r"(.*?)::(\w+)", test).groups()
        if twin == "correct" or found & owed(file)[function]:
            flagged.add((file, function))
    return flagged


def its_test(file, kernel):
    return re.search(rf"^def {kernel}\(.*?^def (test_\w+)", (PROGRAMS / file).read_text(), re.M | re.S)[1]


def faults_by_kind():
    faults = defaultdict(set)
    for file in (*TWINS, LARGE):
        for test, marks in owed(file).items():
            kind = min(kind for kind, _ in marks if kind != "related")
            if not owed(file, interpreted=False)[test]:
                kind = "race within a program, or beside a lock"
            elif kind.startswith("out-of-bounds"):
                kind = "read past a view" if file == "views.py" else "out of bounds"
            faults[kind].add((file, test))
    return faults


def report(tools, runs):
    def row(label, cell):
        print(f"| {label} | {' | '.join(str(cell(tool)) for tool in tools)} |")

    def tests(tool, twin, which="flagged"):
        return {test for key, run in runs.items() if key[:2] == (tool, twin) for test in getattr(run, which)}

    faults = faults_by_kind()
    row("", str)
    print("|---|" + "--:|" * len(tools))
    for kind, planted in faults.items():
        row(f"{kind}, of {len(planted)}", lambda tool, planted=planted: len(tests(tool, "faulty") & planted))
    row(
        f"false alarms, in {sum(map(len, faults.values()))} sound twins",
        lambda tool: len(tests(tool, "correct")),
    )
    row("sound twins that fail otherwise", lambda tool: len(tests(tool, "correct", "failed")))
    for label, field in (("wall", "seconds"), ("CPU", "cpu_seconds")):
        sound = {tool: getattr(runs[tool, "correct", TWINS], field) for tool in tools}
        row(f"{label} time for the sound twins, s", lambda tool, sound=sound: f"{sound[tool]:.0f}")
    for tool in tools[1:]:
        print(f"\nFound by {tool} alone: {sorted(tests(tool, 'faulty') - tests(CHECK, 'faulty'))}")
    for tool in tools:
        print(f"\nFalse alarms of {tool}: {sorted(tests(tool, 'correct'))}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", required=True)
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--jobs", type=int, default=1, help="runs at the same time")
    parser.add_argument("--keep", type=Path, help="a folder for each run's output")
    options = parser.parse_args()
    tools = [CHECK, *(("memcheck", "initcheck") if options.gpu else REPORTS)]
    # A fault can ruin the GPU's context for the rest of a process, so there each file has its own.
    faulty = [(file,) for file in TWINS] if options.gpu else [TWINS]
    groups = [
        ("correct", TWINS),
        ("correct", (LARGE,)),
        *(("faulty", files) for files in (*faulty, (LARGE,))),
    ]
    wanted = [(tool, twin, files) for twin, files in groups for tool in tools]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        options.keep = (options.keep or Path(scratch)).resolve()
        options.keep.mkdir(exist_ok=True)
        report(tools, dict(zip(wanted, pool.map(lambda each: run(*each, options), wanted), strict=True)))


if __name__ == "__main__":
    main()
