"""SIGKILL for the workers, Redis, PostgreSQL and the server, in turn, during many bisections.

    python benchmarks/crash.py [--jobs 200] [--kills 20]

Leases have their default length. It exits 0 if every comment is right, none is doubled, no process is left
behind, and work resumed within a minute each time.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from oddlane.bot.settings.runner import RunnerTable
from tests.support.crashes import VICTIMS, CrashTest

RESUME_SECONDS = 60
POLL_SECONDS = 10


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--kills", type=int, default=20)
    options = parser.parse_args()
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        test = CrashTest(Path(folder), RunnerTable().lease_seconds, POLL_SECONDS)
        outcome = test.run(options.jobs, options.kills)

    print("| killed | times | slowest resumption |\n|---|---|---|")
    for victim in VICTIMS[: options.kills]:
        waits = [seconds for name, seconds in outcome.resumed if name == victim]
        print(f"| {victim} | {len(waits)} | {max(waits):.0f} s |")
    print(
        f"\n{outcome.right} of {options.jobs} comments right, {outcome.doubled} doubled, "
        f"{len(outcome.survivors)} processes left, in {time.monotonic() - started:.0f} s."
    )
    print(*outcome.wrong, *outcome.survivors, sep="\n\n")
    slow = any(seconds > RESUME_SECONDS for _, seconds in outcome.resumed)
    sys.exit(bool(outcome.wrong or outcome.doubled or outcome.survivors or slow))


if __name__ == "__main__":
    main()
