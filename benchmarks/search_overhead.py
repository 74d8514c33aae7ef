"""oddlane's own work in a whole bisection, beside `git bisect run`, on real repositories of growing length.

    uv run python -m benchmarks.search_overhead

The build does nothing and the subject next to nothing, so what is measured is the tool: its start, reading
the history, checkouts, starting processes, storing results and deciding.
The second search finds the builds of the first.
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.command import EXECUTABLE
from tests.support.history import History


def write_history(folder: Path, size: int) -> History:
    """Each commit holds its own number."""
    history = History(folder)
    stream = "".join(
        f"commit refs/heads/main\ncommitter T <t@t> {number} +0000\ndata 0\n"
        f"M 644 inline number\ndata <<END\n{number}\nEND\n"
        for number in range(size)
    )
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=stream.encode(), check=True)
    history.git("reset", "--hard")
    return history


def measure(name: str, size: int, command: list[str | Path], folder: Path, culprit: str) -> None:
    stamps, output = folder / "stamps", folder / "output"
    stamps.write_text("")
    variables = os.environ | {"ODDLANE_HOME": str(folder / "home"), "STAMPS": str(stamps)}
    started = time.time()
    with output.open("w") as file:
        process = subprocess.Popen(command, cwd=folder / "history", env=variables, stdout=file, stderr=file)
        usage = os.wait4(process.pid, 0)[2]
    if culprit[:10] not in output.read_text():
        raise SystemExit(f"{name} did not find the culprit:\n{output.read_text()}")
    rows = [line.split() for line in stamps.read_text().splitlines()]
    runs, revisions = [float(when) for when, _ in rows], len({number for _, number in rows})
    cells = (
        f"{runs[0] - started:.2f} s",
        revisions,
        len(runs),
        f"{(runs[-1] - runs[0]) * 1000 / (revisions - 1):.0f} ms",
        f"{usage.ru_utime + usage.ru_stime:.1f} s",
        f"{usage.ru_maxrss / 1000:.0f} MB",
    )
    print(f"| {size:,} | {name} |", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    print(
        "| commits | tool | until the first run | revisions | runs | each revision | CPU | largest process |"
    )
    print("|---:|---|---:|---:|---:|---:|---:|---:|")
    for size in (512, 100_000):
        with tempfile.TemporaryDirectory() as name:
            folder, first_bad = Path(name), size // 3
            history = write_history(folder / "history", size)
            good, culprit = (history.git("rev-parse", f"main~{size - 1 - n}") for n in (0, first_bad))
            subject = ["sh", "-c", f'read n < number; date "+%s.%N $n" >> "$STAMPS"; test $n -lt {first_bad}']
            options = ["--repo", ".", "--good", good, "--bad", "main", "--build", "true", "--in-checkout"]
            for ours in ("oddlane, building", "oddlane, builds kept"):
                measure(ours, size, [EXECUTABLE, "bisect", *options, "--", *subject], folder, culprit)
            peer = f'git bisect start main {good} && git bisect run "$@"'
            measure("git bisect run", size, ["sh", "-c", peer, "sh", *subject], folder, culprit)


if __name__ == "__main__":
    main()
