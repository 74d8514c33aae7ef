"""Keeps the tests away from the real hosts that the built-in projects name."""

import re
import socket
from contextlib import contextmanager

import pytest

from oddlane.jobs.environments.installer import index_variables

PYPI = ("pypi.org", "files.pythonhosted.org")


@contextmanager
def only_loopback_and_the_package_index():
    """Every other HTTPS request, by git, pip, uv or Python, goes to a proxy port that refuses it."""
    mirrors = re.findall(r"https://(?:[^/@\s]+@)?([^/:\s,]+)", " ".join(index_variables().values()))
    with socket.socket() as refusing, pytest.MonkeyPatch.context() as patch:
        refusing.bind(("127.0.0.1", 0))
        for spelt in (str.lower, str.upper):
            patch.setenv(spelt("https_proxy"), f"http://127.0.0.1:{refusing.getsockname()[1]}")
            patch.setenv(spelt("no_proxy"), ",".join(["127.0.0.1", "localhost", *PYPI, *mirrors]))
        yield
