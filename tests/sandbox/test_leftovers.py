import subprocess
import sys

TWO_RUNS = """
import sys
from pathlib import Path
from oddlane.jobs.sandbox.leftovers import Leftovers

top, leftovers = Path(sys.argv[1]), Leftovers(Path("/nowhere"))
for _ in range(2):
    with leftovers.watching([top], started_ns=0):
        (top / "chroot/proc/self/exe").read_bytes()
        (top / "chroot/dev/null").read_bytes()
"""


def test_a_kernel_file_system_holds_no_leftovers(tmp_path):
    mounts = ["--dev-bind", "/", "/", "--proc", tmp_path / "chroot/proc"]
    mounts += ["--dev-bind", "/dev/null", tmp_path / "chroot/dev/null"]
    command = ["bwrap", "--unshare-user", "--unshare-pid", *mounts, sys.executable, "-c", TWO_RUNS, tmp_path]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
