"""`oddlane reduce` beside cvise, shrinkray and torch's minifier, on real faults buried in realistic scripts.

    python -m benchmarks.reduce [--shrinkray PATH] [--results FILE] [--tool TOOL]... [SCRIPT]...

Times are CPU seconds of all of a tool's processes. A peer is stopped at a fault's limit, and oddlane gets
Ctrl-C at a third of it. The test for cvise and shrinkray is that the script fails with the same exception and
message, and passes at the reference. It runs in oddlane's warm forks, so that a run costs each tool the same,
and their result is the shortest script that passed it. Results are formatted alike, and blank lines are not
counted. Exits 1 if a target is missed.

shrinkray needs Python 3.12. It downloads a grammar unless tree-sitter-language-pack is 0.13, which has one.
"""

import argparse
import ast
import json
import os
import shutil
import signal
import socketserver
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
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
from oddlane.jobs.reduce.running import Failure, Runner, Side

SCRIPTS = Path(__file__).resolve().with_name("reduce_scripts")
LONGEST_MEDIAN, SHARE_OF_TIME = 20, 1 / 3
SHRINKRAY = ("--ui=basic", "--timeout=600", "--parallelism=2", "--no-history")
CVISE = ("cvise", "--not-c", "--n=2", "--timeout=600", "--skip-key-off", "--tidy")
TOOLS = ("oddlane", "cvise", "shrinkray", "minifier")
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
    limit: int = 90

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
    "auto_contrast": Fault(None, "2.13.0", 180),  # amin of uint8 reads past the tail
    "denoiser": Fault(None, "2.13.0", 180),  # softshrink loses a NaN
}


@dataclass(frozen=True)
class Outcome:
    script: str | None
    seconds: float
    finished: bool
    runs: int = 0


def cpu_seconds() -> float:
    """Of this process and all below it, living or waited for."""
    total, top = 0.0, psutil.Process()
    for process in (top, *top.children(recursive=True)):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def within(
    limit: float, since: float, command: Sequence[str | Path], stop: int, **options
) -> tuple[str, bool]:
    """Runs a tool, and sends it a signal at the limit. Gives its output, and whether it ended by itself."""
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen(command, stdin=subprocess.DEVNULL, stdout=output, **options)
        while process.poll() is None and cpu_seconds() - since < limit:
            time.sleep(1)
        if not (finished := process.poll() is not None):
            for each in (*(process.children(recursive=True) if stop == signal.SIGKILL else ()), process):
                with suppress(psutil.Error):
                    each.send_signal(stop)
        process.wait()
        output.seek(0)
        return output.read(), finished


@contextmanager
def interestingness(script: Path, fault: Fault) -> Iterator[tuple[Callable[[bytes], bool], Runner]]:
    with Executor(load(None).home, folder=script.parent) as executor:
        runner = Runner(executor, ScriptTest(path=script), script.parent, 10**6)
        bad, reference = fault.sides()
        original = runner.run(text := script.read_text(), bad)
        assert original.outcome == "fail" and runner.run(text, reference).outcome == "pass", original
        runner.longest = max(60, 3 * original.seconds)
        wanted = Failure.of(original, text).kind

        def is_interesting(content: bytes) -> bool:
            with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
                ast.parse(text := content.decode())
                if fault.good is None and runner.run(text, reference).outcome != "pass":  # The cheaper run.
                    return False
                same = Failure.of(runner.run(text, bad), text).kind == wanted
                return same and runner.run(text, reference).outcome == "pass"
            return False

        yield is_interesting, runner


def run_peer(script: Path, fault: Fault, program: Sequence[str]) -> Outcome:
    since, folder = cpu_seconds(), script.parent
    (work := folder / "peer").mkdir()
    copy, interesting = Path(shutil.copy(script, work)), [script.read_text()]
    with interestingness(script, fault) as (is_interesting, runner):

        class Handler(socketserver.StreamRequestHandler):
            def handle(self) -> None:
                if verdict := is_interesting(content := self.rfile.read()):
                    interesting.append(content.decode())
                with suppress(OSError):  # A peer cancels the tests that it no longer needs.
                    self.wfile.write(b"y" if verdict else b"n")

        (client := folder / "test").write_text(
            CLIENT.format(python=sys.executable, address=f"{folder}/line", name=script.name)
        )
        client.chmod(0o755)
        with socketserver.ThreadingUnixStreamServer(f"{folder}/line", Handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            _, finished = within(fault.limit, since, [*program, client, copy.name], signal.SIGKILL, cwd=work)
            seconds = cpu_seconds() - since
            server.shutdown()
        return Outcome(min(interesting, key=lines_of), seconds, finished, runner.runs)


def run_minifier(script: Path, fault: Fault) -> Outcome:
    """The script writes a launcher where Inductor's result differs from eager's, and that minifies."""
    with Executor(load(None).home) as executor:
        environment = executor.provider.provide(fault.sides()[0].variant, "inductor")
        since, folder = cpu_seconds(), script.parent
        variables = {
            **os.environ,
            **compile_caches(folder),
            "PYTHONPATH": os.pathsep.join(map(str, environment.python_path)),
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
        }
        asked = variables | {"TORCHDYNAMO_REPRO_AFTER": "aot", "TORCHDYNAMO_REPRO_LEVEL": "4"}
        _, finished = within(
            fault.limit, since, [environment.python, script], signal.SIGKILL, cwd=folder, env=asked
        )
        for launcher in [*folder.rglob("minifier_launcher.py")][:1]:
            _, finished = within(
                fault.limit, since, [environment.python, launcher], signal.SIGKILL, cwd=folder, env=variables
            )
    written = sorted([*folder.rglob("repro.py"), *folder.rglob("checkpoints/*.py")], key=os.path.getmtime)
    return Outcome(written[-1].read_text() if written else None, cpu_seconds() - since, finished)


def run_oddlane(script: Path, fault: Fault) -> Outcome:
    ends = ["--good", fault.good, "--bad", fault.bad] if fault.good else ["--with", f"torch=={fault.bad}"]
    command = [Path(sys.executable).with_name("oddlane"), "reduce", script, *ends, "--minutes=60", "--json"]
    since = cpu_seconds()
    # Two seconds are left for it to stop.
    limit = fault.limit * SHARE_OF_TIME - 2
    said, finished = within(limit, since, [*command, "--out=small.py"], signal.SIGINT, cwd=script.parent)
    seconds, result = cpu_seconds() - since, json.loads(said)
    with interestingness(script, fault) as (is_interesting, _):
        assert is_interesting(result["script"].encode()), result
    return Outcome(result["script"], seconds, finished, result["runs"])


def lines_of(script: str) -> int:
    return syntax.count_lines(syntax.formatted(ast.unparse(ast.parse(script))))


def report(results: dict[str, dict[str, dict]]) -> bool:
    """Prints the table, and tells whether the targets are met."""
    print("| script | lines | oddlane | cvise | shrinkray | minifier |\n|---|--:|--:|--:|--:|--:|")
    lengths, met = [], True
    for name, tools in results.items():
        outcomes = {tool: Outcome(**fields) for tool, fields in tools.items()}
        lines = {tool: lines_of(each.script) for tool, each in outcomes.items() if each.script}
        cells = {
            tool: f"{lines.get(tool, 'none')} in {each.seconds:.0f} s{'' if each.finished else '*'}"
            for tool, each in outcomes.items()
        }
        row = [cells.get(tool, "") for tool in TOOLS]
        print(f"| {name} | {lines_of((SCRIPTS / f'{name}.py').read_text())} | {' | '.join(row)} |")
        if (ours := lines.pop("oddlane", None)) and lines:
            best = min(lines, key=lines.__getitem__)
            lengths.append(ours)
            met &= (
                ours <= lines[best] and outcomes["oddlane"].seconds <= outcomes[best].seconds * SHARE_OF_TIME
            )
    print("\n* interrupted at its limit")
    return met and len(lengths) == len(FAULTS) and statistics.median(lengths) <= LONGEST_MEDIAN


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scripts", nargs="*", default=[*FAULTS], metavar="SCRIPT")
    parser.add_argument("--shrinkray", default="shrinkray")
    parser.add_argument("--tool", action="append", choices=TOOLS)
    parser.add_argument("--results", type=Path, default=Path("reduce.jsonl"), help="Runs are added to it.")
    options = parser.parse_args()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores it.
    tools = {
        "oddlane": run_oddlane,
        "shrinkray": lambda script, fault: run_peer(script, fault, [options.shrinkray, *SHRINKRAY]),
        "cvise": lambda script, fault: run_peer(script, fault, CVISE),
        "minifier": run_minifier,
    }
    for name in options.scripts:
        for tool in options.tool or tools:
            if tool != "minifier" or FAULTS[name].good is None:
                with tempfile.TemporaryDirectory() as folder, options.results.open("a") as file:
                    outcome = tools[tool](Path(shutil.copy(SCRIPTS / f"{name}.py", folder)), FAULTS[name])
                    print(json.dumps([name, tool, vars(outcome)]), file=file)
    results: dict[str, dict[str, dict]] = {}
    for name, tool, fields in map(json.loads, options.results.read_text().splitlines()):
        results.setdefault(name, {})[tool] = fields
    return int(not report(results))


if __name__ == "__main__":
    sys.exit(main())
