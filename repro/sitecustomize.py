"""Copied onto Python's path, so that it runs in every Python that a subject starts, of whatever version."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys
from pathlib import Path


def _run_the_one_that_this_hides() -> None:
    later = sys.path[[*map(Path, sys.path)].index(Path(__file__).parent) + 1 :]
    spec = importlib.machinery.PathFinder.find_spec(__name__, later)
    if spec and spec.loader:
        sys.modules[__name__] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


if "ODDLANE_LAYERS" in os.environ:
    importlib.import_module("_oddlane.harness.layers").insist_as_told()
if "ODDLANE_CHECK_SESSION" in os.environ:
    importlib.import_module("_oddlane.instrumentation.start").start()
elif "ODDLANE_EMULATE_CUDA" in os.environ:
    importlib.import_module("_oddlane.emulation").install_if_asked()
_run_the_one_that_this_hides()
