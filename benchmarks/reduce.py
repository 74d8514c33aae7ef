"""`oddlane reduce` beside cvise and torch's minifier, on real faults buried in realistic scripts.

    python -m benchmarks.reduce [--times N] [--keep FOLDER] [SCRIPT]...

oddlane runs to its own end, and each peer then gets N times as long (3). All run on one core, and times are
CPU seconds of all of a tool's processes. cvise's test is that the script fails with the same exception and
message, and passes at the reference. It runs in oddlane's warm forks, so that a run costs both the same, and
its result is the shortest script that passed. oddlane's result is run once more, by plain Python. Results are
formatted alike, and blank lines are not counted. Exits 1 if a target is missed.
"""

import argparse
import ast
import json
import os
import shutil
import socketserver
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from oddlane.bot.settings.load import load
from oddlane.jobs.environments import companions
from oddlane.jobs.environments.variables import compile_caches
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.model import ScriptTest, Variant, Wheel
from oddlane.jobs.projects import TORCH, TRITON
from oddlane.jobs.reduce import syntax
from oddlane.jobs.reduce.reducer import SHORTEST_TIME_LIMIT, SLOWEST_CANDIDATE
from oddlane.jobs.reduce.running import Failure, Runner, Side

SCRIPTS = Path(__file__).resolve().with_name("reduce_scripts")
LONGEST_MEDIAN, TIMES_AS_LONG = 20, 3
CVISE = ("cvise", "--not-c", "--n=1", "--timeout=600", "--skip-key-off", "--tidy")
CLIENT = """#!{python} -IS
import _socket, sys
line = _socket.socket(_socket.AF_UNIX)
line.connect({address!r})
line.sendall(open({name!r}, "rb").read())
line.shutdown(_socket.SHUT_WR)
sys.exit(line.recv(1) != b"y")
"""


@dataclass(frozen=True)
class Fault:
    good: str | None
    """A release of Triton. None for a fault of Inductor's, whose reference is eager mode."""
    bad: str

    def sides(self) -> tuple[Side, Side]:
        if self.good is None:
            variant = Variant(sources=(Wheel(project=TORCH, version=self.bad),))
            return Side(variant, "inductor"), Side(variant, "inductor", {"eager": True})
        needed = companions.needed(TRITON, [self.good, self.bad], "interpreter")
        bad, good = (
            Side(Variant(sources=(Wheel(project=TRITON, version=each),), companions=needed), "interpreter")
            for each in (self.bad, self.good)
        )
        return bad, good


FAULTS = {
    "median_filter": Fault("3.3.1", "3.4.0"),  # tl.sort loses a NaN
    "expert_routing": Fault("3.2.0", "3.3.0"),  # tl.cumsum of a mask stops at 1
    "calibration_histogram": Fault("3.5.1", "3.6.0"),  # tl.histogram counts in its input's type
    "layer_norm": Fault("3.5.1", "3.6.0"),  # a bool argument as a mask raises
    "loss_scaling": Fault("3.5.0", "3.4.0"),  # tl.max keeps a NaN
    "paged_labels": Fault("3.8.0", "3.9.0"),  # a scalar mask is refused
    "graph_pooling": Fault("3.4.0", "3.3.1"),  # tl.atomic_max misranks -0.0
    "auto_contrast": Fault(None, "2.13.0"),  # amin of uint8 reads past the tail
    "denoiser": Fault(None, "2.13.0"),  # softshrink loses a NaN
}


@dataclass(frozen=True)
class Outcome:
    script: str | None
    seconds: float
    finished: bool

    def __str__(self) -> str:
        lines = lines_of(self.script) if self.script else "none"
        return f"{lines} in {self.seconds:.0f} s{'' if self.finished else '*'}"


def cpu_seconds() -> float:
    """Of this process and all below it, living or waited for."""
    total, top = 0.0, psutil.Process()
    for process in (top, *top.children(recursive=True)):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def ends_by(deadline: float, command: Sequence[str | Path], **options) -> bool:
    """Runs a peer, and kills it once `cpu_seconds` reaches the deadline."""
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = psutil.Popen(command, **quiet, **options)
    while process.poll() is None and cpu_seconds() < deadline:
        time.sleep(1)
    if not (finished := process.poll() is not None):
        for each in (*process.children(recursive=True), process):
            with suppress(psutil.Error):
                each.kill()
    process.wait()
    return finished


@contextmanager
def interestingness(script: Path, fault: Fault) -> Iterator[Callable[[bytes], bool]]:
    with (
        Executor(load(None).home, folder=script.parent) as executor,
        closing(Runner(executor, ScriptTest(path=script), script.parent, 10**6)) as runner,
    ):
        bad, reference = fault.sides()
        original = runner.run(text := script.read_text(), bad)
        assert original.outcome == "fail" and runner.run(text, reference).outcome == "pass", original
        runner.longest = max(SHORTEST_TIME_LIMIT, SLOWEST_CANDIDATE * original.seconds)
        wanted = Failure.of(original, text).kind

        def is_interesting(content: bytes) -> bool:
            with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
                ast.parse(text := content.decode())
                if fault.good is None and runner.run(text, reference).outcome != "pass":  # The cheaper run.
                    return False
                same = Failure.of(runner.run(text, bad), text).kind == wanted
                return same and runner.run(text, reference).outcome == "pass"
            return False

        yield is_interesting


def run_cvise(script: Path, fault: Fault, limit: float) -> Outcome:
    since, folder = cpu_seconds(), script.parent
    (work := folder / "cvise").mkdir()
    copy, interesting = Path(shutil.copy(script, work)), [script.read_text()]
    with interestingness(script, fault) as is_interesting:

        class Handler(socketserver.StreamRequestHandler):
            def handle(self) -> None:
                if verdict := is_interesting(content := self.rfile.read()):
                    interesting.append(content.decode())
                with suppress(OSError):  # cvise cancels the tests that it no longer needs.
                    self.wfile.write(b"y" if verdict else b"n")

        (client := folder / "test").write_text(
            CLIENT.format(python=sys.executable, address=f"{folder}/line", name=script.name)
        )
        client.chmod(0o755)
        with socketserver.UnixStreamServer(f"{folder}/line", Handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            seconds = max(limit, cpu_seconds() - since)
            if finished := ends_by(since + limit, [*CVISE, client, copy.name], cwd=work):
                seconds = cpu_seconds() - since
            server.shutdown()
    return Outcome(min(interesting, key=lines_of), seconds, finished)


def plain_python(side: Side, folder: Path) -> tuple[Path, dict[str, str]]:
    """The interpreter and the variables with which a user would run a script on that side."""
    with Executor(load(None).home) as executor:
        environment = executor.provider.provide(side.variant, side.target)
    return environment.python, {
        **os.environ,
        **compile_caches(folder),
        "PYTHONPATH": os.pathsep.join(map(str, environment.python_path)),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        "TRITON_INTERPRET": "1",
    }


def run_minifier(script: Path, fault: Fault, limit: float) -> Outcome:
    """The script writes a launcher where Inductor's result differs from eager's, and that minifies."""
    python, variables = plain_python(fault.sides()[0], folder := script.parent)
    since = cpu_seconds()
    asked = variables | {"TORCHDYNAMO_REPRO_AFTER": "aot", "TORCHDYNAMO_REPRO_LEVEL": "4"}
    finished = ends_by(since + limit, [python, script], cwd=folder, env=asked)
    for launcher in [*folder.rglob("minifier_launcher.py")][:1]:
        finished = ends_by(since + limit, [python, launcher], cwd=folder, env=variables)
    written = sorted([*folder.rglob("repro.py"), *folder.rglob("checkpoints/*.py")], key=os.path.getmtime)
    seconds = cpu_seconds() - since if finished else limit
    return Outcome(written[-1].read_text() if written else None, seconds, finished)


def run_oddlane(script: Path, fault: Fault) -> tuple[Outcome, str]:
    """Also gives how the result fails."""
    ends = ["--good", fault.good, "--bad", fault.bad] if fault.good else ["--with", f"torch=={fault.bad}"]
    command = [Path(sys.executable).with_name("oddlane"), "reduce", script, *ends, "--out=small.py", "--json"]
    since = cpu_seconds()
    result = json.loads(subprocess.run(command, cwd=script.parent, capture_output=True, check=True).stdout)
    return Outcome(result["script"], cpu_seconds() - since, not result["stopped"]), result["detail"]


def fails_alone(small: Path, fault: Fault, detail: str) -> bool:
    python, variables = plain_python(fault.sides()[0], small.parent)
    ended = subprocess.run([python, small], env=variables, capture_output=True, text=True)
    return ended.returncode != 0 and detail.partition("\n")[0] in ended.stderr


def lines_of(script: str) -> int:
    return syntax.count_lines(syntax.formatted(ast.unparse(ast.parse(script))))


def compare(name: str, times: float, keep: Path | None) -> tuple[int, list[str]]:
    """Prints a row of the table. Gives the length of oddlane's result, and the targets that it misses."""
    fault = FAULTS[name]
    with tempfile.TemporaryDirectory() as folder:
        script = Path(shutil.copy(SCRIPTS / f"{name}.py", folder))
        ours, detail = run_oddlane(script, fault)
        peers = {"cvise": run_cvise(script, fault, times * ours.seconds)}
        if fault.good is None:
            peers["minifier"] = run_minifier(script, fault, times * ours.seconds)
        stands_alone = fails_alone(script.with_name("small.py"), fault, detail)
        cells = (name, lines_of(script.read_text()), ours, peers["cvise"], peers.get("minifier", ""))
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
    for tool, each in {"oddlane": ours, **peers}.items():
        if keep and each.script:
            (keep / f"{name}.{tool}.py").write_text(each.script)
    lines = lines_of(ours.script or "")
    best = min((each for each in peers.values() if each.script), key=lambda each: lines_of(each.script or ""))
    met = {
        "oddlane did not finish": ours.finished,
        "its result does not fail alike in plain Python": stands_alone,
        "a peer's result is shorter": lines <= lines_of(best.script or ""),
        "it took over a third of the best peer's time": TIMES_AS_LONG * ours.seconds <= best.seconds,
    }
    return lines, [f"{name}: {miss}" for miss, holds in met.items() if not holds]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scripts", nargs="*", default=[*FAULTS], metavar="SCRIPT")
    parser.add_argument("--times", type=float, default=TIMES_AS_LONG, metavar="N")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="Where to save each tool's result.")
    options = parser.parse_args()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    if options.keep:
        options.keep.mkdir(exist_ok=True)
    print("| script | lines | oddlane | cvise | minifier |\n|---|--:|--:|--:|--:|")
    results = [compare(name, options.times, options.keep) for name in options.scripts]
    median = statistics.median(lines for lines, _ in results)
    misses = [each for _, missed in results for each in missed]
    misses += [f"The median is over {LONGEST_MEDIAN} lines."] * (median > LONGEST_MEDIAN)
    print("\n* stopped at its limit", f"Median: {median:g} lines", *misses, sep="\n")
    return int(bool(misses))


if __name__ == "__main__":
    sys.exit(main())
