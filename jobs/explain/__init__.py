"""In which layer of the compilers a test fails, and which switches make it pass. Nothing is built.

driver      the steps, in order
runs        one run with some switches, and many side by side
trace       what the compilers did in a run
switches    the switches worth trying, each a few lines of Python that are also its workaround
search      which of them make it pass, and whether that is a flake
layers      from those runs to a layer
"""

from oddlane.jobs.explain.driver import explain
from oddlane.jobs.explain.result import Explanation

__all__ = ["Explanation", "explain"]
