"""oddlane as users get it: outside the checkout."""

import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

from uv import find_uv_bin

from oddlane.bot.cli.app import COMMANDS

ROOT = Path(__file__).parent.parent


def test_a_wheel_made_from_the_sdist_holds_everything_under_one_name(tmp_path):
    subprocess.run([find_uv_bin(), "build", "-q", "-p", sys.executable, "-o", tmp_path, ROOT], check=True)

    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        installed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    found = (path for package in ("bot", "jobs", "repro") for path in (ROOT / package).rglob("*"))
    ours = {f"oddlane/{path.relative_to(ROOT)}" for path in found if path.is_file() and path.suffix != ".pyc"}
    assert installed == {"oddlane/__init__.py", *ours}


def test_a_users_own_modules_are_left_alone_by_the_pytest_plug_in(tmp_path):
    for name in ("repro", "jobs"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('it ran')\n")
    (tmp_path / "bot.py").write_text("NAME = 'mine'\n")
    (tmp_path / "test_mine.py").write_text("import bot\n\ndef test_it():\n    assert bot.NAME == 'mine'\n")

    ran = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True)

    assert "oddlane" in ran.stdout and "1 passed" in ran.stdout, ran.stdout + ran.stderr


def test_help_imports_no_subcommand():
    program = "import sys; from oddlane.bot.cli.app import app; "
    program += "app(['--help'], standalone_mode=False); print(*sys.modules)"

    said = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.split()

    assert set(COMMANDS) <= set(said)
    assert not {"pydantic", "sqlalchemy", "numpy"} & set(said)
