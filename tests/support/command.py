"""Runs `oddlane` as a user would."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest

from oddlane.bot.cli.app import main

EXECUTABLE = Path(sys.executable).with_name("oddlane")


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


class Oddlane:
    def __init__(self, folder, **variables):
        self.folder = folder
        # This environment has no torch, so oddlane makes its base whatever the machine's Python has.
        self.variables = {"VIRTUAL_ENV": sys.prefix, "COLUMNS": "200", **variables}

    def start(self, *arguments, **variables):
        merged = os.environ | {name: str(value) for name, value in (self.variables | variables).items()}
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [EXECUTABLE, *map(str, arguments)], cwd=self.folder, env=merged, text=True, **pipes
        )

    def __call__(self, *arguments, **variables):
        with self.start(*arguments, **variables) as process:
            out, err = process.communicate()
        return Ran(process.returncode, out, err)


class InProcess(Oddlane):
    """The same entry point, without the second or two that a new Python spends on imports."""

    def __call__(self, *arguments, **variables):
        out, err = io.StringIO(), io.StringIO()
        with pytest.MonkeyPatch.context() as patch, redirect_stdout(out), redirect_stderr(err):
            patch.chdir(self.folder)
            patch.setattr(sys, "argv", ["oddlane", *map(str, arguments)])
            for name, value in (self.variables | variables).items():
                patch.setenv(name, str(value))
            with pytest.raises(SystemExit) as stopped:
                main()
        return Ran(stopped.value.code or 0, out.getvalue(), err.getvalue())
