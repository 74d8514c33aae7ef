"""The terminal and the bot choose a target in the same way."""

import subprocess

import pytest

from oddlane.bot.settings.model import SettingsFile
from oddlane.jobs.projects import TORCH, TRITON
from oddlane.jobs.queue.fleet import Capabilities, Fleet
from oddlane.jobs.queue.leases import take_heartbeat
from oddlane.jobs.queue.messages import Heartbeat
from oddlane.jobs.store.database import Database
from oddlane.jobs.targets import default_target
from tests.support.quick_jobs import script
from tests.support.verdicts import only_change

KERNEL = "import triton\n\n@triton.jit\ndef fill(out_ptr):\n    pass\n\nVALUE = {}\n"


@pytest.mark.parametrize(
    ("project", "gpu", "target"),
    [(TORCH, "L4", "cuda"), (TORCH, None, "inductor"), (TRITON, "L4", "cuda"), (TRITON, None, "interpreter")],
)
def test_a_script_gets_the_documented_target_at_the_terminal_and_in_the_queue(tmp_path, project, gpu, target):
    catalogue, test = SettingsFile().catalogue.catalogue(), script("pass")
    worker = Capabilities(name="one", slots={"gpu" if gpu else "cpu": 1}, cpu="x86_64", gpu=gpu)
    with Database(f"sqlite:///{tmp_path}/db").transaction() as session:
        take_heartbeat(session, Heartbeat(capabilities=worker), lease_seconds=60)
        assert Fleet(session, catalogue).default_target(test, project, None) == target
    assert default_target(test, project, catalogue, lambda name: bool(gpu) or name != "cuda") == target


def test_a_repository_of_triton_kernels_runs_in_the_interpreter(oddlane, history, with_triton, tmp_path):
    environment = with_triton("3.6.0")
    subprocess.run([environment.python, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    [packages] = (tmp_path / "venv").glob("lib/*/site-packages")
    [base] = environment.python.parents[1].glob("lib/*/site-packages")
    (packages / "kernels.pth").write_text(
        "\n".join(map(str, [*environment.late_layers, *environment.layers, base]))
    )
    good, bad = (history.commit(f"Fill with {n}", {"kernels.py": KERNEL.format(n)}) for n in (1, 2))
    command = ("sh", "-c", 'test "$TRITON_INTERPRET" = 1 && grep "VALUE = 1" kernels.py')
    options = ("--repo", history.path, "--python", tmp_path / "venv", "--in-checkout", "--json")

    ran = oddlane("bisect", "--good", good, "--bad", bad, *options, "--", *command, CUDA_VISIBLE_DEVICES="")

    change = only_change(ran)
    assert (change["target"], change["culprit"]["commit"]) == ("interpreter", bad)
