"""A slash command, through Redis to a worker on the gpu queue, and back as a comment.

    python benchmarks/queue_gpu.py --python PYTHON_WITH_TORCH_AND_TRITON [--target interpreter]

The history is made from that Python's own Triton, and one commit makes `tl.load` drop `other`. It needs
redis-server and bwrap, and no network. It prints the comment, and exits 0 if that names the planted commit.
"""

import argparse
import ast
import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from sqlalchemy import select

from oddlane.jobs.projects import TRITON
from oddlane.jobs.store.database import Database
from oddlane.jobs.store.queue import TaskRow
from tests.support.fleet import Fleet
from tests.support.github import StandIn
from tests.support.history import History
from tests.support.services import Redis

CASE = "masked/scalar-load-takes-other"
WHERE = "import importlib.util; print(importlib.util.find_spec('triton').submodule_search_locations[0])"


def make_history(folder, python, commits):
    """Returns the first commit, the guilty one and the last."""
    installed = subprocess.run(
        [python, "-c", WHERE], check=True, capture_output=True, text=True
    ).stdout.strip()
    history, tree = History(folder), folder / TRITON.python_tree
    native = {Path(installed, part) for part in TRITON.wheel_parts}

    def left_out(parent, names):
        return [name for name in names if name == "__pycache__" or Path(parent, name) in native]

    shutil.copytree(installed, tree, ignore=left_out)
    core, guilty = tree / "language/core.py", commits * 2 // 3
    ids = [history.commit("Import Triton")]
    for number in range(1, commits):
        core.write_text(
            without_other(core.read_text()) if number == guilty else f"{core.read_text()}# {number}\n"
        )
        ids.append(history.commit(f"Tidy the language, part {number} (#{100 + number})"))
    return ids[0], ids[guilty], ids[-1]


def without_other(source):
    load = next(node for node in ast.parse(source).body if getattr(node, "name", None) == "load")
    lines = source.splitlines(keepends=True)
    lines.insert(load.body[0].end_lineno, "    other = None\n")
    return "".join(lines)


def settings(folder, python):
    keys = {"repository": "acme/triton", "clone": str(folder), "python": python, "kernels": True}
    keys |= TRITON.model_dump(include={"module", "python_tree", "wheel_parts", "native"})
    return "[projects.planted]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def print_steps(fleet):
    print("| task | queue | hardware | attempt | seconds | saw |\n|---|---|---|---|---|---|")
    with closing(Database(fleet.database_url)) as database, database.reading() as session:
        for task in session.scalars(select(TaskRow).order_by(TaskRow.id)):
            seconds = f"{task.finished - task.started:.1f}" if task.finished else task.state
            runs = (task.result or {}).get("runs", ())
            saw = ", ".join(dict.fromkeys(f"{run['outcome']} {run['detail'][:300]!r}" for run in runs))
            print(f"| {task.id} | {task.queue} | {task.hardware} | {task.attempt} | {seconds} | {saw} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", required=True)
    parser.add_argument("--target", default="cuda")
    parser.add_argument("--commits", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=900, help="when to give up")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, Redis() as redis, StandIn(validate=False) as github:
        folder = Path(name)
        good, guilty, bad = make_history(folder / "triton", options.python, options.commits)
        issue = github.repository("acme/triton").issue()
        table = settings(folder / "triton", options.python)
        with Fleet(folder, redis.url, table, credentials=github.variables()) as fleet:
            fleet.worker("control", "control")
            fleet.worker("runner", "build,gpu" if options.target == "cuda" else "build,cpu")
            github.webhook_url = fleet.server()
            fleet.wait_for_runners(1)
            started = time.monotonic()
            github.comment(
                issue, f"/oddlane bisect {CASE} --good {good} --bad {bad} --target {options.target}"
            )
            try:
                fleet.wait_until(
                    lambda: any("state=done" in each.body for each in issue.replies), options.seconds
                )
            finally:
                print(*(reply.body for reply in issue.replies), sep="\n\n", end="\n\n")
                print_steps(fleet)
    (reply,) = issue.replies
    right = "verdict=found" in reply.body and guilty[:7] in reply.body.partition("<details>")[0]
    print(f"\nPlanted: {guilty}. {'Right' if right else 'WRONG'}, after {time.monotonic() - started:.0f} s.")
    sys.exit(not right)


if __name__ == "__main__":
    main()
