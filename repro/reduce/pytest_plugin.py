"""A pytest plug-in that tells oddlane how to call the first test that fails, and where it failed."""

import inspect
import signal
import sys
from typing import Any

from . import literals, trial


def start(seconds: float) -> None:
    signal.setitimer(signal.ITIMER_REAL, seconds)
    sys.argv[1:1] = ["-p", __name__, "--assert=plain"]  # A script's `assert` is not rewritten either.


def pytest_runtest_call(item: Any) -> None:
    """Answers before the test runs, since it may crash, or change its arguments."""
    if hasattr(item, "funcargs"):
        names = [name for name in inspect.signature(item.obj).parameters if name in item.funcargs]
        owner = f"{item.cls.__name__}()." if item.cls else ""
        item.for_oddlane = {
            "name": item.name,
            "function": f"{owner}{item.originalname}",
            "arguments": {name: _written(item.funcargs[name]) for name in names},
        }
        trial.answer(item.for_oddlane)


def pytest_exception_interact(node: Any, call: Any) -> None:
    if call.when != "call" or not hasattr(node, "for_oddlane"):
        trial.answer(None)
        return
    lines = [each.lineno + 1 for each in call.excinfo.traceback if each.path == node.path]
    trial.answer({**node.for_oddlane, "line": lines[-1] if lines else None})


def _written(value: Any) -> str | None:
    is_tritons_type = hasattr(value, "codegen_name")
    return f"tl.{value.codegen_name()}" if is_tritons_type else literals.plain(value)
